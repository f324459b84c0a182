#include "agent/hotspot/thread_clocks.h"

#include <pthread.h>

#include <stdexcept>

#include "agent/hotspot/java_thread.h"
#include "agent/trace/clock.h"

namespace jvmtap::agent {

ThreadClocks::ThreadClocks(const VmStructs& structs, JNIEnv* jni, jobject current)
    : eetop_(ThreadAddressField(jni, current)),
      os_thread_(structs.Require({"JavaThread", "Thread"}, "_osthread")),
      kernel_id_(structs.Require({"OSThread"}, "_thread_id")) {
  clockid_t own = 0;
  pthread_getcpuclockid(pthread_self(), &own);
  if (ClockOf(SafeReader(), jni, current) != own)
    throw std::runtime_error("the kernel's id of a thread is not where it should be");
}

int64_t ThreadClocks::CpuNs(const SafeReader& reader, JNIEnv* jni, jobject thread) const {
  const std::optional<clockid_t> clock = ClockOf(reader, jni, thread);
  return clock ? ClockNs(*clock) : 0;
}

std::optional<clockid_t> ThreadClocks::ClockOf(const SafeReader& reader, JNIEnv* jni,
                                               jobject thread) const {
  const jlong address = jni->GetLongField(thread, eetop_);
  if (address == 0) return std::nullopt;
  const uintptr_t os_thread = reader.Read<uintptr_t>(address + os_thread_).value_or(0);
  const uint32_t id = reader.Read<uint32_t>(os_thread + kernel_id_).value_or(0);
  // The field is cleared before the records are freed.
  if (id == 0 || jni->GetLongField(thread, eetop_) != address) return std::nullopt;
  // Linux's name for the scheduler's clock of one thread.
  return static_cast<clockid_t>(~id << 3 | 6);
}

}  // namespace jvmtap::agent

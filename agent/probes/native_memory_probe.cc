#include "agent/probes/native_memory_probe.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "agent/jvm/references.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

// The command's output is a Java string. Allocating it in a full heap would cause full collections,
// and could be the allocation that ends a JVM with -XX:+ExitOnOutOfMemoryError.
bool HeapHasRoom(JNIEnv* jni) {
  const Local<jclass> type(jni, jni->FindClass("java/lang/Runtime"));
  if (Threw(jni)) return false;
  jmethodID get = jni->GetStaticMethodID(type.get(), "getRuntime", "()Ljava/lang/Runtime;");
  if (Threw(jni)) return false;
  const Local<> runtime(jni, jni->CallStaticObjectMethod(type.get(), get));
  if (Threw(jni)) return false;
  const auto bytes = [&](const char* name) -> int64_t {
    jmethodID method = jni->GetMethodID(type.get(), name, "()J");
    const int64_t value = Threw(jni) ? 0 : jni->CallLongMethod(runtime.get(), method);
    return Threw(jni) ? 0 : value;
  };
  const int64_t limit = bytes("maxMemory");
  const int64_t used = bytes("totalMemory") - bytes("freeMemory");
  return limit - used > std::max<int64_t>(limit / 10, 4 << 20);
}

}  // namespace

NativeMemoryProbe::NativeMemoryProbe(const Internal<Management>& management, int java_major,
                                     Mailbox& mailbox)
    : management_(management),
      command_(java_major == 8 ? "VM.native_memory summary scale=KB"
                               : "VM.native_memory summary scale=B"),
      mailbox_(mailbox) {}

int64_t NativeMemoryProbe::Poll(JNIEnv* jni) {
  if (!mailbox_.Wanted(fields::Feature::FEATURE_NATIVE_MEMORY)) return Doorbell::kForever;
  const std::vector<uint64_t> commands =
      mailbox_.TakeCommands(fields::Command::COMMAND_READ_NATIVE_MEMORY);
  if (commands.empty() && NowNs() < due_ns_) return due_ns_;
  mailbox_.SetShortfall(fields::Feature::FEATURE_NATIVE_MEMORY, Read(jni));
  for (const uint64_t command : commands) mailbox_.Complete(command);
  due_ns_ =
      tracking_off_ || management_.get() == nullptr ? Doorbell::kForever : NowNs() + kSecondNs;
  return due_ns_;
}

std::string NativeMemoryProbe::Read(JNIEnv* jni) {
  if (management_.get() == nullptr) return management_.why_not;
  if (!tracking_off_) {
    if (!HeapHasRoom(jni))
      return "the Java heap is nearly full, and a reading would allocate in it";
    const int64_t now_ns = NowNs();
    const std::optional<std::string> summary = management_.get()->Execute(jni, command_);
    if (!summary) return "the JVM refused VM.native_memory";
    tracking_off_ = summary->starts_with("Native memory tracking is not enabled");
    if (!tracking_off_) {
      std::string encoded;
      {
        protozero::pbf_writer frame(encoded);
        protozero::pbf_writer reading(frame, fields::AgentFrame::native_memory);
        reading.add_fixed64(fields::NativeMemory::monotonic_ns, now_ns);
        reading.add_bytes(fields::NativeMemory::summary, *summary);
      }
      mailbox_.Post(encoded);
      return "";
    }
  }
  return "start the JVM with -XX:NativeMemoryTracking=summary";
}

}  // namespace jvmtap::agent

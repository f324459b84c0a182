// Reads another thread's CPU time. JVMTI's function for that follows the thread's pthread_t, and
// crashes if a native thread has ended without detaching; on JDK 8 also if it ends meanwhile. This
// only reads through a SafeReader, so it suits untested JVMs too. Any Java thread may call.
#pragma once

#include <jni.h>

#include <cstdint>
#include <ctime>
#include <optional>

#include "agent/hotspot/safe_reader.h"
#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

class ThreadClocks {
 public:
  // `current` is the calling thread. Throws std::runtime_error if the self-check fails.
  ThreadClocks(const VmStructs& structs, JNIEnv* jni, jobject current);

  // 0 if the thread has ended or is virtual.
  int64_t CpuNs(const SafeReader& reader, JNIEnv* jni, jobject thread) const;

 private:
  std::optional<clockid_t> ClockOf(const SafeReader& reader, JNIEnv* jni, jobject thread) const;

  jfieldID eetop_;
  uintptr_t os_thread_;
  uintptr_t kernel_id_;
};

}  // namespace jvmtap::agent

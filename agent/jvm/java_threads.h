// Reads fields of java.lang.Thread. Any Java thread may call. JVMTI's functions for the same would
// stop every virtual thread from mounting meanwhile.
#pragma once

#include <jvmti.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace jvmtap::agent {

class JavaThreads {
 public:
  // Throws std::runtime_error if Thread lacks a field.
  JavaThreads(jvmtiEnv* jvmti, JNIEnv* jni);

  // 0 while the Thread object is being constructed.
  int64_t Id(JNIEnv* jni, jthread thread) const { return jni->GetLongField(thread, id_); }
  // What the thread is parked for, as a new local reference.
  jobject Blocker(JNIEnv* jni, jthread thread) const {
    return jni->GetObjectField(thread, blocker_);
  }
  // In modified UTF-8, cut to fit `buffer`.
  std::string_view Name(JNIEnv* jni, jthread thread, std::span<char> buffer) const;
  // A platform thread's JVMTI state bits.
  jint State(JNIEnv* jni, jthread thread) const;
  // Whether a virtual thread that is leaving its carrier will come back.
  bool WillRemount(JNIEnv* jni, jthread thread) const;
  bool IsVirtual(JNIEnv* jni, jthread thread) const;

  bool has_virtual_threads() const { return has_virtual_threads_; }

  // All live platform threads, as new local references. It allocates, so it is for agent threads.
  std::vector<jthread> All() const;

 private:
  jvmtiEnv* jvmti_;
  jfieldID id_;
  jfieldID blocker_;
  jfieldID name_;
  // From JDK 21 the state is in an object of its own.
  jfieldID holder_;
  jfieldID state_;
  mutable std::atomic<jfieldID> virtual_state_{nullptr};
  bool has_virtual_threads_;
};

}  // namespace jvmtap::agent

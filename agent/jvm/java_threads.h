// Reads fields of java.lang.Thread. Any Java thread may call.
#pragma once

#include <jvmti.h>

#include <cstdint>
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
  bool IsVirtual(JNIEnv* jni, jthread thread) const;

  bool has_virtual_threads() const { return has_virtual_threads_; }

  // All live platform threads, as new local references. It allocates, so it is for agent threads.
  std::vector<jthread> All() const;

 private:
  jvmtiEnv* jvmti_;
  jfieldID id_;
  jfieldID blocker_;
  bool has_virtual_threads_;
};

}  // namespace jvmtap::agent

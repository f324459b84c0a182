// Reads fields of java.lang.Thread. Any Java thread may call.
#pragma once

#include <jvmti.h>

#include <cstdint>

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

 private:
  jfieldID id_;
  jfieldID blocker_;
  bool has_virtual_threads_;
};

}  // namespace jvmtap::agent

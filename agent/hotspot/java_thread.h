// Finds the JVM's record of a thread. Any Java thread may call.
#pragma once

#include <jni.h>

#include <cstdint>

#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

// The field of `thread`'s class that holds the record's address. Throws std::runtime_error if none.
jfieldID ThreadAddressField(JNIEnv* jni, jobject thread);

class JavaThreadLayout {
 public:
  // `current` is the calling thread. Throws std::runtime_error if the self-check fails.
  JavaThreadLayout(const VmStructs& structs, JNIEnv* jni, jobject current);

  // A thread's JNIEnv is a member of its JavaThread.
  uintptr_t Of(JNIEnv* jni) const { return reinterpret_cast<uintptr_t>(jni) - jni_offset_; }
  // 0 if the thread has ended or is virtual. It may be freed at any time.
  uintptr_t Of(JNIEnv* jni, jobject thread) const { return jni->GetLongField(thread, eetop_); }
  // The high end of the thread's stack.
  uintptr_t StackBase(uintptr_t thread) const { return Peek<uintptr_t>(thread + stack_base_); }

 private:
  jfieldID eetop_;
  uintptr_t jni_offset_ = 0;
  uintptr_t stack_base_;
};

}  // namespace jvmtap::agent

#include "agent/hotspot/java_thread.h"

#include <stdexcept>

namespace jvmtap::agent {

jfieldID ThreadAddressField(JNIEnv* jni, jobject thread) {
  if (jfieldID field = jni->GetFieldID(jni->GetObjectClass(thread), "eetop", "J")) return field;
  jni->ExceptionClear();
  throw std::runtime_error("java.lang.Thread has no field eetop");
}

JavaThreadLayout::JavaThreadLayout(const VmStructs& structs, JNIEnv* jni, jobject current)
    : eetop_(ThreadAddressField(jni, current)),
      stack_base_(structs.Require({"JavaThread", "Thread"}, "_stack_base")) {
  const uintptr_t thread = Of(jni, current);
  jni_offset_ = reinterpret_cast<uintptr_t>(jni) - thread;
  const uintptr_t stack_size = structs.Require({"JavaThread", "Thread"}, "_stack_size");
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (jni_offset_ >= structs.SizeOf("JavaThread") ||
      StackBase(thread) - here >= Peek<size_t>(thread + stack_size)) {
    throw std::runtime_error("the JVM's record of a thread is not where it should be");
  }
}

}  // namespace jvmtap::agent

#include "agent/jvm/java_threads.h"

#include <cstddef>
#include <stdexcept>

#include "agent/jvm/references.h"
#include "agent/jvm/reflection.h"

namespace jvmtap::agent {
namespace {

// JNI 21 put IsVirtualThread after GetModule. Older headers, which the agent builds with, lack it.
constexpr jint kJniVersion21 = 0x00150000;
constexpr size_t kIsVirtualThreadSlot = 234;

}  // namespace

JavaThreads::JavaThreads(jvmtiEnv* jvmti, JNIEnv* jni)
    : jvmti_(jvmti), has_virtual_threads_(jni->GetVersion() >= kJniVersion21) {
  const Local<jclass> type(jni, jni->FindClass("java/lang/Thread"));
  if (Threw(jni)) throw std::runtime_error("java.lang.Thread is missing");
  id_ = FindField(jvmti, jni, type.get(), {"tid"});
  blocker_ = FindField(jvmti, jni, type.get(), {"parkBlocker"});
  if (id_ == nullptr || blocker_ == nullptr) {
    throw std::runtime_error("java.lang.Thread lacks the field tid or parkBlocker");
  }
}

std::vector<jthread> JavaThreads::All() const {
  jint count = 0;
  Allocated<jthread> threads(jvmti_);
  if (jvmti_->GetAllThreads(&count, threads.out()) != JVMTI_ERROR_NONE) return {};
  return {threads.get(), threads.get() + count};
}

bool JavaThreads::IsVirtual(JNIEnv* jni, jthread thread) const {
  if (!has_virtual_threads_) return false;
  using Function = jboolean (*)(JNIEnv*, jobject);
  const auto* functions = reinterpret_cast<const Function*>(jni->functions);
  return functions[kIsVirtualThreadSlot](jni, thread) == JNI_TRUE;
}

}  // namespace jvmtap::agent

#include "agent/jvm/java_threads.h"

#include <algorithm>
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
  holder_ = FindField(jvmti, jni, type.get(), {"holder"});
  const Local<jclass> holder(jni, jni->FindClass(holder_ != nullptr ? "java/lang/Thread$FieldHolder"
                                                                    : "java/lang/Thread"));
  state_ = Threw(jni) ? nullptr : FindField(jvmti, jni, holder.get(), {"threadStatus"});
  name_ = jni->GetFieldID(type.get(), "name", "Ljava/lang/String;");
  if (Threw(jni) || id_ == nullptr || blocker_ == nullptr || state_ == nullptr) {
    throw std::runtime_error(
        "java.lang.Thread lacks one of tid, name, parkBlocker and threadStatus");
  }
}

std::string_view JavaThreads::Name(JNIEnv* jni, jthread thread, std::span<char> buffer) const {
  constexpr size_t kMostBytesPerChar = 3;
  const Local<jstring> name(jni, jni->GetObjectField(thread, name_));
  if (!name) return {};
  const size_t length =
      std::min<size_t>(jni->GetStringLength(name.get()), (buffer.size() - 1) / kMostBytesPerChar);
  buffer[0] = '\0';
  jni->GetStringUTFRegion(name.get(), 0, static_cast<jsize>(length), buffer.data());
  return buffer.data();
}

jint JavaThreads::State(JNIEnv* jni, jthread thread) const {
  if (holder_ == nullptr) return jni->GetIntField(thread, state_);
  const Local<> holder(jni, jni->GetObjectField(thread, holder_));
  return holder ? jni->GetIntField(holder.get(), state_) : 0;
}

bool JavaThreads::WillRemount(JNIEnv* jni, jthread thread) const {
  // A thread that parks or yields has changed its state by now; one that has finished has not.
  constexpr jint kRunning = 2;
  if (virtual_state_ == nullptr)
    virtual_state_ = FindField(jvmti_, jni, jni->GetObjectClass(thread), {"state"});
  return virtual_state_ != nullptr && jni->GetIntField(thread, virtual_state_) != kRunning;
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

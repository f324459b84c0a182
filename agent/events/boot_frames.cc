#include "agent/events/boot_frames.h"

#include <string_view>
#include <utility>

#include "agent/jvm/references.h"

namespace jvmtap::agent {
namespace {

using std::string_view_literals::operator""sv;

// final class jvmtap.Rebind { static native void run(boolean inner); }
constexpr std::string_view kClassFile =
    "\xca\xfe\xba\xbe\0\0\0\x31"  // Java 5, which keeps it out of an AOT cache.
    "\0\7"                        // Six constants follow.
    "\1\0\15jvmtap/Rebind\7\0\1"
    "\1\0\20java/lang/Object\7\0\3"
    "\1\0\3run\1\0\4(Z)V"
    "\0\x30\0\2\0\4"          // Its flags, itself and its superclass.
    "\0\0\0\0"                // No interfaces and no fields.
    "\0\1\1\x08\0\5\0\6\0\0"  // One method.
    "\0\0"sv;                 // No attributes.

const std::function<void()>* pending_work = nullptr;
jmethodID run_method = nullptr;

// The JVM looks at the caller of the native method, hence two frames.
void JNICALL Run(JNIEnv* jni, jclass type, jboolean inner) {
  if (inner == JNI_TRUE) return (*std::exchange(pending_work, nullptr))();
  jni->CallStaticVoidMethod(type, run_method, JNI_TRUE);
  Threw(jni);
}

}  // namespace

bool RunUnderBootFrames(JNIEnv* jni, const NativeMethods* natives,
                        const std::function<void()>& work) {
  const Local<jclass> type(
      jni, jni->DefineClass("jvmtap/Rebind", nullptr,
                            reinterpret_cast<const jbyte*>(kClassFile.data()), kClassFile.size()));
  if (Threw(jni)) return false;
  const JNINativeMethod run{const_cast<char*>("run"), const_cast<char*>("(Z)V"),
                            reinterpret_cast<void*>(Run)};
  jni->RegisterNatives(type.get(), &run, 1);
  if (Threw(jni)) return false;
  run_method = jni->GetStaticMethodID(type.get(), run.name, run.signature);
  if (Threw(jni) || (natives != nullptr && natives->FunctionOf(run_method) != run.fnPtr))
    return false;
  pending_work = &work;
  jni->CallStaticVoidMethod(type.get(), run_method, JNI_FALSE);
  Threw(jni);
  return std::exchange(pending_work, nullptr) == nullptr;
}

}  // namespace jvmtap::agent

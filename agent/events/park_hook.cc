#include "agent/events/park_hook.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "agent/events/boot_frames.h"
#include "agent/jvm/references.h"
#include "agent/jvm/reflection.h"

namespace jvmtap::agent {
namespace {

void JNICALL HookedPark(JNIEnv* jni, jobject unsafe, jboolean absolute, jlong time);
void JNICALL HookedUnpark(JNIEnv* jni, jobject unsafe, jthread thread);

struct Hook {
  const char* name;
  const char* signature;
  void* replacement;
  std::atomic<void*> original;
};
Hook park{"park", "(ZJ)V", reinterpret_cast<void*>(HookedPark), nullptr};
Hook unpark{"unpark", "(Ljava/lang/Object;)V", reinterpret_cast<void*>(HookedUnpark), nullptr};

std::atomic<ParkProbe*> park_probe{nullptr};
std::atomic<ReleaseProbe*> release_probe{nullptr};

// Without an early start event, Unsafe is bound before JVMTI can name a method, so those bindings
// are kept to look at later.
struct Binding {
  jmethodID method;
  void* address;
};
std::array<Binding, 512> early_bindings;
std::atomic<size_t> early_binding_count{0};

void JNICALL HookedPark(JNIEnv* jni, jobject unsafe, jboolean absolute, jlong time) {
  ParkProbe* probe = park_probe.load(std::memory_order_acquire);
  const ParkProbe::Park state = probe != nullptr ? probe->BeforePark(jni) : ParkProbe::Park();
  reinterpret_cast<decltype(&HookedPark)>(park.original.load())(jni, unsafe, absolute, time);
  if (probe != nullptr) probe->AfterPark(jni, state, absolute == JNI_TRUE ? 0 : time);
}

void JNICALL HookedUnpark(JNIEnv* jni, jobject unsafe, jthread thread) {
  ReleaseProbe* probe = release_probe.load(std::memory_order_acquire);
  ReleaseProbe::Watch* watch = probe != nullptr ? probe->BeforeUnpark(jni, thread) : nullptr;
  reinterpret_cast<decltype(&HookedUnpark)>(unpark.original.load())(jni, unsafe, thread);
  if (watch != nullptr) probe->AfterUnpark(jni, *watch);
}

// The hook for `method`, if it has one. Then `type` is set to Unsafe.
Hook* HookFor(jvmtiEnv* jvmti, JNIEnv* jni, jmethodID method, Local<jclass>& type) {
  Allocated<char> name(jvmti);
  Allocated<char> signature(jvmti);
  jvmti->GetMethodName(method, name.out(), signature.out(), nullptr);
  Hook& hook = name.text() == park.name ? park : unpark;
  const bool found =
      name.text() == hook.name && signature.text() == hook.signature &&
      jvmti->GetMethodDeclaringClass(method, type.out()) == JVMTI_ERROR_NONE &&
      Extends(jvmti, jni, type.get(), {"Ljdk/internal/misc/Unsafe;", "Lsun/misc/Unsafe;"});
  return found ? &hook : nullptr;
}

void Rebind(JNIEnv* jni, jclass unsafe, Hook& hook, void* original) {
  hook.original = original;
  const JNINativeMethod method{const_cast<char*>(hook.name), const_cast<char*>(hook.signature),
                               hook.replacement};
  jni->RegisterNatives(unsafe, &method, 1);
  if (Threw(jni)) hook.original = nullptr;
}

void HookCurrentBindings(JNIEnv* jni, const NativeMethods& natives) {
  jclass unsafe = jni->FindClass("jdk/internal/misc/Unsafe");
  if (Threw(jni)) unsafe = jni->FindClass("sun/misc/Unsafe");
  if (Threw(jni)) return;
  for (Hook* hook : {&park, &unpark}) {
    jmethodID method = jni->GetMethodID(unsafe, hook->name, hook->signature);
    if (!Threw(jni)) Rebind(jni, unsafe, *hook, natives.FunctionOf(method));
  }
}

void HookEarlyBindings(jvmtiEnv* jvmti, JNIEnv* jni) {
  const size_t count = std::min(early_binding_count.load(), early_bindings.size());
  for (const Binding& binding : std::span(early_bindings).first(count)) {
    Local<jclass> type(jni);
    Hook* hook = HookFor(jvmti, jni, binding.method, type);
    if (hook != nullptr && hook->original == nullptr)
      Rebind(jni, type.get(), *hook, binding.address);
  }
}

}  // namespace

void JNICALL OnNativeMethodBind(jvmtiEnv* jvmti, JNIEnv* jni, jthread /*thread*/, jmethodID method,
                                void* address, void** new_address) {
  if (jni == nullptr) {
    const size_t index = early_binding_count++;
    if (index < early_bindings.size()) early_bindings[index] = {method, address};
    return;
  }
  Local<jclass> type(jni);
  Hook* hook = HookFor(jvmti, jni, method, type);
  if (hook == nullptr || *new_address == hook->replacement) return;
  // Another agent may have put its own function there already.
  hook->original = std::exchange(*new_address, hook->replacement);
}

void RouteParks(ParkProbe* probe) { park_probe.store(probe, std::memory_order_release); }

bool ConnectParkHooks(jvmtiEnv* jvmti, JNIEnv* jni, const NativeMethods* natives,
                      ReleaseProbe& releases) {
  release_probe.store(&releases, std::memory_order_release);
  if (park.original == nullptr) {
    RunUnderBootFrames(jni, natives, [&] {
      natives != nullptr ? HookCurrentBindings(jni, *natives) : HookEarlyBindings(jvmti, jni);
    });
  }
  return park.original != nullptr && unpark.original != nullptr;
}

}  // namespace jvmtap::agent

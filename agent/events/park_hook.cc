#include "agent/events/park_hook.h"

#include <array>
#include <atomic>
#include <span>

#include "agent/jvm/references.h"
#include "agent/jvm/reflection.h"

namespace jvmtap::agent {
namespace {

using ParkFunction = void (*)(JNIEnv*, jobject, jboolean, jlong);

constexpr char kParkSignature[] = "(ZJ)V";

std::atomic<ParkFunction> original_park{nullptr};
std::atomic<ParkProbe*> park_probe{nullptr};

// JDK 8 binds Unsafe before JVMTI can name a method, so those bindings are kept to look at later.
// Later JDKs are hooked as they bind, because they warn about RegisterNatives on their own classes.
struct Binding {
  jmethodID method;
  void* address;
};
std::array<Binding, 512> early_bindings;
std::atomic<size_t> early_binding_count{0};

void JNICALL HookedPark(JNIEnv* jni, jobject unsafe, jboolean absolute, jlong time) {
  ParkProbe* probe = park_probe.load(std::memory_order_acquire);
  WaitSlot* slot = probe != nullptr ? probe->BeforePark(jni) : nullptr;
  original_park.load(std::memory_order_relaxed)(jni, unsafe, absolute, time);
  if (probe != nullptr) probe->AfterPark(slot);
}

// The Unsafe class if `method` is its park, or else null.
Local<jclass> ClassIfPark(jvmtiEnv* jvmti, JNIEnv* jni, jmethodID method) {
  Allocated<char> name(jvmti);
  Allocated<char> signature(jvmti);
  jvmti->GetMethodName(method, name.out(), signature.out(), nullptr);
  Local<jclass> type(jni);
  if (name.text() == "park" && signature.text() == kParkSignature &&
      jvmti->GetMethodDeclaringClass(method, type.out()) == JVMTI_ERROR_NONE &&
      !Extends(jvmti, jni, type.get(), {"Ljdk/internal/misc/Unsafe;", "Lsun/misc/Unsafe;"})) {
    type.Reset();
  }
  return type;
}

}  // namespace

void JNICALL OnNativeMethodBind(jvmtiEnv* jvmti, JNIEnv* jni, jthread /*thread*/, jmethodID method,
                                void* address, void** new_address) {
  if (jni == nullptr) {
    const size_t index = early_binding_count++;
    if (index < early_bindings.size()) early_bindings[index] = {method, address};
  } else if (address != reinterpret_cast<void*>(HookedPark) && ClassIfPark(jvmti, jni, method)) {
    original_park = reinterpret_cast<ParkFunction>(address);
    *new_address = reinterpret_cast<void*>(HookedPark);
  }
}

bool ConnectParkHook(jvmtiEnv* jvmti, JNIEnv* jni, ParkProbe& probe) {
  park_probe.store(&probe, std::memory_order_release);
  if (original_park != nullptr) return true;
  const size_t count = std::min(early_binding_count.load(), early_bindings.size());
  for (const Binding& binding : std::span(early_bindings).first(count)) {
    if (const Local<jclass> unsafe = ClassIfPark(jvmti, jni, binding.method)) {
      original_park = reinterpret_cast<ParkFunction>(binding.address);
      const JNINativeMethod hook{const_cast<char*>("park"), const_cast<char*>(kParkSignature),
                                 reinterpret_cast<void*>(HookedPark)};
      jni->RegisterNatives(unsafe.get(), &hook, 1);
      return !Threw(jni);
    }
  }
  return false;
}

}  // namespace jvmtap::agent

#include "agent/probes/virtual_threads.h"

#include <algorithm>
#include <stdexcept>

#include "agent/jvm/extensions.h"
#include "agent/jvm/references.h"
#include "agent/jvm/reflection.h"

namespace jvmtap::agent {

VirtualThreads::VirtualThreads(jvmtiEnv* jvmti, JNIEnv* jni, const JavaThreads& threads,
                               const Monitors* monitors)
    : jvmti_(jvmti), threads_(threads), monitors_(monitors) {
  if (!threads.has_virtual_threads()) return;
  get_mounted_ = FindExtensionFunction(jvmti, "com.sun.hotspot.functions.GetVirtualThread");
  const Local<jclass> type(jni, jni->FindClass("java/lang/Thread"));
  const Local<> array(jni,
                      jni->NewObjectArray(static_cast<jsize>(places_.size()), type.get(), nullptr));
  if (Threw(jni)) throw std::runtime_error("the Java heap is full");
  objects_ = static_cast<jobjectArray>(jni->NewGlobalRef(array.get()));
}

void VirtualThreads::Enter(JNIEnv* jni, size_t place, jthread thread) {
  Place& entry = places_[place];
  entry.id = 0;
  const std::span<uintptr_t> locked =
      monitors_ != nullptr ? monitors_->LockStack(jni) : std::span<uintptr_t>();
  for (size_t i = 0; i < entry.held.size(); ++i) {
    const uint32_t hash =
        i < locked.size()
            ? IdentityHash(jvmti_, reinterpret_cast<jobject>(&locked[locked.size() - 1 - i]))
            : 0;
    entry.held[i].store(hash, std::memory_order_relaxed);
  }
  jni->SetObjectArrayElement(objects_, static_cast<jsize>(place), thread);
  entry.id.store(threads_.Id(jni, thread), std::memory_order_release);
}

void VirtualThreads::Leave(JNIEnv* jni, size_t place, jthread thread) {
  int64_t id = threads_.Id(jni, thread);
  // Two threads may have raced for the place, leaving one's id and the other's object.
  const Local<> there(jni, jni->GetObjectArrayElement(objects_, static_cast<jsize>(place)));
  places_[place].id.compare_exchange_strong(id, 0);
  if (jni->IsSameObject(there.get(), thread) == JNI_FALSE) return;
  jni->SetObjectArrayElement(objects_, static_cast<jsize>(place), nullptr);
}

template <typename Matches>
jthread VirtualThreads::Find(JNIEnv* jni, Matches matches) const {
  for (size_t place = 0; objects_ != nullptr && place < places_.size(); ++place) {
    const int64_t id = places_[place].id.load(std::memory_order_acquire);
    if (id == 0 || !matches(id, places_[place])) continue;
    jthread thread = jni->GetObjectArrayElement(objects_, static_cast<jsize>(place));
    if (thread != nullptr && threads_.Id(jni, thread) == id) return thread;
  }
  return nullptr;
}

jthread VirtualThreads::WithId(JNIEnv* jni, int64_t id) const {
  return Find(jni, [&](int64_t found, const Place&) { return found == id; });
}

jthread VirtualThreads::Holding(JNIEnv* jni, uint32_t lock_hash) const {
  return Find(jni, [&](int64_t, const Place& place) {
    return std::ranges::any_of(
        place.held, [&](const std::atomic<uint32_t>& hash) { return hash == lock_hash; });
  });
}

bool VirtualThreads::IsCarrier(JNIEnv* jni, jthread thread) const {
  return objects_ != nullptr &&
         Extends(jvmti_, jni, Local<jclass>(jni, jni->GetObjectClass(thread)).get(),
                 {"Ljdk/internal/misc/CarrierThread;"});
}

jthread VirtualThreads::MountedOn(jthread carrier) const {
  jthread mounted = nullptr;
  if (get_mounted_ == nullptr || get_mounted_(jvmti_, carrier, &mounted) != JVMTI_ERROR_NONE)
    return nullptr;
  return mounted;
}

}  // namespace jvmtap::agent

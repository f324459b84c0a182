#include "agent/probes/park_probe.h"

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

ParkProbe::Park ParkProbe::Begin(JNIEnv* jni, jthread thread, bool pins) {
  jobject blocker = recorder_.threads().Blocker(jni, thread);
  if (blocker == nullptr) {
    // A mere sleep, which matters only if it keeps a carrier.
    const bool pinned = pins && recorder_.threads().IsVirtual(jni, thread);
    return pinned ? Park{thread, nullptr, thread, recorder_.StartNs()} : Park{};
  }
  LockClasses& classes = recorder_.classes();
  SpareLockClass spare;
  LockClass& entry = classes.Of(jni, blocker, spare);
  if (!entry.IsLock(jni, blocker))
    return {thread, nullptr, blocker, recorder_.StartNs(), entry.condition_lock != nullptr};
  if (!recorder_.IsOn(Kind::kLockWait, jni, thread)) return {};
  const JavaThreads& threads = recorder_.threads();
  return {thread,
          recorder_.Begin(jni, {recorder_.StartNs(), thread, blocker,
                                classes.Id(jni, blocker, entry, fields::WaitKind::WAIT_KIND_LOCK),
                                Waiting::kLock, pins,
                                entry.queue.Acquisition(jvmti_, jni, blocker, threads,
                                                        threads.Id(jni, thread))})};
}

ParkProbe::Park ParkProbe::BeforePark(JNIEnv* jni) {
  jthread thread = nullptr;
  if (jvmti_->GetCurrentThread(&thread) != JVMTI_ERROR_NONE || thread == nullptr) return {};
  return Begin(jni, thread, true);
}

void ParkProbe::AfterPark(JNIEnv* jni, const Park& park, int64_t timeout_ns) {
  if (park.thread == nullptr) return;
  if (park.other == nullptr) return recorder_.End(jni, park.thread, park.slot);
  if (park.is_condition &&
      (timeout_ns == 0 || recorder_.trace().clock.EndNs() - park.start_ns < timeout_ns)) {
    recorder_.trace().sampler.NoteNotification();
  }
  recorder_.EndOther(jni, park.thread, park.other, park.start_ns, true);
}

void ParkProbe::OnUnmount(JNIEnv* jni, jthread thread) {
  // If it has a slot, it waits for a monitor.
  if (!recorder_.threads().WillRemount(jni, thread) || recorder_.Current(jni, thread) != nullptr)
    return;
  const Park park = Begin(jni, thread, false);
  if (park.slot != nullptr) return;
  recorder_.virtual_threads().Enter(
      jni, VirtualThreads::PlaceOfUnmounted(recorder_.threads().Id(jni, thread)), thread);
  if (park.other != nullptr) recorder_.BeginUnmounted(thread, park.start_ns);
}

void ParkProbe::OnMount(JNIEnv* jni, jthread thread) {
  if (WaitSlot* slot = recorder_.Current(jni, thread)) {
    if (slot->wait.Last().what == Waiting::kLock) recorder_.End(jni, thread, slot);
    return;
  }
  recorder_.virtual_threads().Leave(
      jni, VirtualThreads::PlaceOfUnmounted(recorder_.threads().Id(jni, thread)), thread);
  if (jobject blocker = recorder_.threads().Blocker(jni, thread))
    recorder_.EndUnmounted(jni, thread, blocker);
}

}  // namespace jvmtap::agent

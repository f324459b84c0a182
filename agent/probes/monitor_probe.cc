#include "agent/probes/monitor_probe.h"

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

void MonitorProbe::Begin(JNIEnv* jni, jthread thread, jobject lock, Waiting what,
                         uintptr_t address) {
  const int64_t now_ns = recorder_.StartNs();
  recorder_.Begin(jni, {now_ns, thread, lock,
                        recorder_.classes().Id(jni, lock, fields::WaitKind::WAIT_KIND_MONITOR),
                        what, pins_, 0, address});
}

void MonitorProbe::OnEnter(JNIEnv* jni, jthread thread, jobject lock) {
  Begin(jni, thread, lock, Waiting::kMonitor, monitors_ != nullptr ? monitors_->Pending(jni) : 0);
}

void MonitorProbe::OnWait(JNIEnv* jni, jthread thread, jobject lock) {
  if (Unmounts(jni, thread)) return recorder_.BeginUnmounted(thread, recorder_.StartNs());
  Begin(jni, thread, lock, Waiting::kNotification, 0);
}

void MonitorProbe::OnWaited(JNIEnv* jni, jthread thread, jobject lock, bool timed_out) {
  if (Unmounts(jni, thread)) return recorder_.EndUnmounted(jni, thread, lock);
  WaitSlot* slot = recorder_.Current(jni, thread);
  if (slot == nullptr) return;
  const OpenWait wait = slot->wait.Last();
  if (wait.what != Waiting::kNotification) return;
  recorder_.End(jni, thread, slot);
  if (!timed_out) recorder_.trace().sampler.NoteNotification();
  // The JVM's own waits, such as for a class to be initialised, report only their end.
  if (wait.event.lock_hash == recorder_.IdentityOf(lock))
    recorder_.EndOther(jni, thread, lock, wait.event.start_ns, pins_);
}

}  // namespace jvmtap::agent

#include "agent/probes/park_probe.h"

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

WaitSlot* ParkProbe::BeforePark(JNIEnv* jni) {
  jthread thread = nullptr;
  if (jvmti_->GetCurrentThread(&thread) != JVMTI_ERROR_NONE || thread == nullptr) return nullptr;
  jobject lock = recorder_.threads().Blocker(jni, thread);
  if (lock == nullptr) return nullptr;
  LockClasses& classes = recorder_.classes();
  LockClass spare{};
  LockClass& entry = classes.Of(jni, lock, spare);
  if (!entry.IsLock(jni, lock)) return nullptr;
  return recorder_.Begin(
      jni, {NowNs(), thread, lock, classes.Id(jni, lock, entry, fields::WaitKind::WAIT_KIND_LOCK),
            entry.queue.Acquisition(jvmti_, jni, lock, thread)});
}

}  // namespace jvmtap::agent

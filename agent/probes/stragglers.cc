#include "agent/probes/stragglers.h"

#include "agent/jvm/references.h"

namespace jvmtap::agent {

Stragglers::Noted Stragglers::Look(JNIEnv* jni, jthread thread, const SafeReader& reader) const {
  return {monitors_->BlockedOn(reader, monitors_->threads().Of(jni, thread)),
          recorder_.trace().waits.VersionOf(recorder_.threads().Id(jni, thread))};
}

void Stragglers::NoteBlocked(JNIEnv* jni) {
  if (monitors_ == nullptr) return;
  const LocalFrame references(jni);
  const SafeReader reader;
  std::map<int64_t, Noted> noted;
  for (jthread thread : recorder_.threads().All()) {
    if ((recorder_.threads().State(jni, thread) & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) != 0)
      noted[recorder_.threads().Id(jni, thread)] = Look(jni, thread, reader);
  }
  if (!noted.empty()) recorder_.trace().sampler.NoteNotification();
  const std::lock_guard lock(mutex_);
  noted_ = std::move(noted);
}

void Stragglers::Repark(JNIEnv* jni) {
  const LocalFrame references(jni);
  jclass support = jni->FindClass("java/util/concurrent/locks/LockSupport");
  jmethodID unpark =
      Threw(jni) ? nullptr : jni->GetStaticMethodID(support, "unpark", "(Ljava/lang/Thread;)V");
  if (Threw(jni) || unpark == nullptr) return;
  for (jthread thread : recorder_.threads().All()) {
    jobject blocker = recorder_.threads().Blocker(jni, thread);
    SpareLockClass spare;
    if (blocker == nullptr || recorder_.Current(jni, thread) != nullptr ||
        !recorder_.classes().Of(jni, blocker, spare).IsLock(jni, blocker)) {
      continue;
    }
    jni->CallStaticVoidMethod(support, unpark, thread);
    Threw(jni);
  }
}

uintptr_t Stragglers::MonitorOf(JNIEnv* jni, jthread thread, const SafeReader& reader) {
  const int64_t id = recorder_.threads().Id(jni, thread);
  const Noted now = Look(jni, thread, reader);
  const std::lock_guard lock(mutex_);
  const auto noted = noted_.find(id);
  return noted != noted_.end() && noted->second.monitor == now.monitor &&
                 noted->second.version == now.version
             ? now.monitor
             : 0;
}

}  // namespace jvmtap::agent

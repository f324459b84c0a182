#include "agent/owners/survey.h"

#include <algorithm>
#include <set>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

const std::map<int64_t, jthread>& Survey::PlatformThreads() {
  if (!threads_) {
    threads_.emplace();
    for (jthread thread : recorder_.threads().All())
      threads_->emplace(recorder_.threads().Id(jni_, thread), thread);
  }
  return *threads_;
}

jthread Survey::ThreadWithId(int64_t id) {
  const auto found = PlatformThreads().find(id);
  return found != PlatformThreads().end() ? found->second
                                          : recorder_.virtual_threads().WithId(jni_, id);
}

ContendedLock& Survey::LockOf(bool is_monitor, uint32_t hash) {
  ContendedLock& lock = locks_[{is_monitor, hash}];
  lock.is_monitor = is_monitor;
  lock.lock_hash = hash;
  return lock;
}

std::vector<ContendedLock> Survey::FindLocks(bool with_reentries) {
  recorder_.trace().waits.ForEachOpenWait(
      [&](const WaitSlot& slot, uint32_t version, const OpenWait& wait) {
        if (wait.what == Waiting::kNotification) return;
        ContendedLock& lock = LockOf(wait.what == Waiting::kMonitor, wait.event.lock_hash);
        // Two monitors with one identity hash must not be taken for one.
        if (!lock.waits.empty() && lock.monitor != wait.address) return;
        lock.lock_class = wait.event.lock_class;
        lock.monitor = wait.address;
        lock.waits.push_back({&slot, version, wait});
      });
  if (with_reentries) {
    AddMonitorReentries();
    AddConditionReentries();
  }
  std::vector<ContendedLock> found;
  for (auto& [key, lock] : locks_) {
    if (!lock.is_monitor) FindObject(lock);
    found.push_back(std::move(lock));
  }
  return found;
}

void Survey::FindObject(ContendedLock& lock) {
  for (auto blocked = lock.waits.begin(); lock.object == nullptr && blocked != lock.waits.end();
       ++blocked) {
    jthread thread = ThreadWithId(blocked->wait.event.thread);
    jobject blocker = thread != nullptr ? recorder_.threads().Blocker(jni_, thread) : nullptr;
    if (blocker != nullptr && IdentityHash(jvmti_, blocker) == lock.lock_hash)
      lock.object = blocker;
  }
}

// A notified thread stays in Object.wait, but its state becomes "blocked".
void Survey::AddMonitorReentries() {
  if (monitors_ == nullptr) return;
  WaitTable& waits = recorder_.trace().waits;
  for (const auto& [id, thread] : PlatformThreads()) {
    if ((recorder_.threads().State(jni_, thread) & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) ==
        0)
      continue;
    const uint32_t version = waits.VersionOf(id);
    // After a time-out, the way back in is an ordinary wait.
    const std::optional<OpenWait> wait = waits.WaitOf(id);
    if (wait && wait->what != Waiting::kNotification) continue;
    const LockId object = waits.ObjectWaitOf(id);
    const uintptr_t monitor = monitors_->WaitedOn(reader_, monitors_->threads().Of(jni_, thread));
    if (monitor == 0 || object.lock_hash == 0) {
      AddStraggler(thread);
      continue;
    }
    if (waits.VersionOf(id) != version) continue;
    ContendedLock& lock = LockOf(true, object.lock_hash);
    lock.lock_class = object.lock_class;
    if (lock.monitor == 0) lock.monitor = monitor;
    if (lock.monitor == monitor) lock.reentries.push_back(thread);
  }
}

// Its lock's class and hash are unknown, unless a later thread waits for the same.
void Survey::AddStraggler(jthread thread) {
  const uintptr_t monitor = stragglers_.MonitorOf(jni_, thread, reader_);
  if (monitor == 0) return;
  const auto known =
      std::ranges::find(locks_, monitor, [](const auto& entry) { return entry.second.monitor; });
  // No identity hash has the top bit.
  ContendedLock& lock = known != locks_.end()
                            ? known->second
                            : LockOf(true, static_cast<uint32_t>(monitor >> 4) | 1U << 31);
  lock.monitor = monitor;
  lock.reentries.push_back(thread);
}

// A signalled thread stays parked for its Condition, but its node moves to the lock's queue.
void Survey::AddConditionReentries() {
  LockClasses& classes = recorder_.classes();
  const auto lock_behind_condition = [&](jthread thread) -> jobject {
    const Local<> blocker(jni_, recorder_.threads().Blocker(jni_, thread));
    if (!blocker) return nullptr;
    SpareLockClass spare;
    jfieldID field = classes.Of(jni_, blocker.get(), spare).condition_lock;
    return field != nullptr ? jni_->GetObjectField(blocker.get(), field) : nullptr;
  };
  std::set<uint32_t> seen;
  for (const auto& [id, thread] : PlatformThreads()) {
    jobject object = lock_behind_condition(thread);
    if (object == nullptr) continue;
    const uint32_t hash = IdentityHash(jvmti_, object);
    if (!seen.insert(hash).second) continue;
    SpareLockClass spare;
    LockClass& entry = classes.Of(jni_, object, spare);
    entry.queue.Search(jvmti_, jni_, object, [&](jobject, jthread queued) {
      if (!Local<>(jni_, lock_behind_condition(queued))) return false;
      ContendedLock& lock = LockOf(false, hash);
      lock.lock_class = classes.Id(jni_, object, entry, fields::WaitKind::WAIT_KIND_LOCK);
      lock.object = object;
      lock.reentries.push_back(jni_->NewLocalRef(queued));
      return false;
    });
  }
}

}  // namespace jvmtap::agent

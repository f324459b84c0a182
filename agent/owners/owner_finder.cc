#include "agent/owners/owner_finder.h"

#include <algorithm>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

namespace holding = fields::Holding;

// An unmounted virtual thread has no CPU clock to show that it stirred. Waking it takes two other
// threads, so a stack is trusted if it came quickly.
constexpr int64_t kQuickStackNs = 150'000;

void DropEndedWaits(ContendedLock& lock) {
  std::erase_if(lock.waits, std::not_fn(&Blocked::StillWaiting));
}

}  // namespace

Finding OwnerFinder::Find(ContendedLock& lock, bool with_stack) {
  Finding finding;
  if (lock.object != nullptr) {
    finding = FindInLock(lock, with_stack);
  } else if (lock.monitor != 0 && monitors_ != nullptr) {
    finding = FindInMonitor(lock, with_stack);
  } else {
    DropEndedWaits(lock);
  }
  // A waiter that has got the lock but is not yet back in the application's code.
  const bool waits = std::ranges::any_of(lock.waits,
                                         [&](const Blocked& blocked) {
                                           return blocked.wait.event.thread == finding.owner.thread;
                                         }) ||
                     std::ranges::any_of(lock.reentries, [&](jthread thread) {
                       return recorder_.threads().Id(jni_, thread) == finding.owner.thread;
                     });
  return waits ? Finding{holding::HOLDING_HAND_OVER, {}} : finding;
}

Finding OwnerFinder::Owned(jthread owner, bool with_stack, const std::function<bool()>& still_owner,
                           const std::function<bool()>& waiters_slept) {
  uint32_t stack = 0;
  if (with_stack) {
    const int64_t cpu_before_ns = CpuNs(owner);
    const int64_t start_ns = NowNs();
    stack = recorder_.stacks().RecordOther(jni_, owner, [&] {
      stack_time_ns_ += NowNs() - start_ns;
      return still_owner() &&
             ((cpu_before_ns > 0 && CpuNs(owner) == cpu_before_ns) || waiters_slept());
    });
    recorder_.trace().statistics.Add(Statistic::kOwnerStacks);
  }
  Finding finding{holding::HOLDING_OWNED, recorder_.Identify(jni_, owner)};
  finding.owner.stack = stack;
  return finding;
}

Finding OwnerFinder::FindInLock(ContendedLock& lock, bool with_stack) {
  SpareLockClass spare;
  LockClass& type = recorder_.classes().Of(jni_, lock.object, spare);
  LockQueue& queue = type.queue;
  // The first waiter and which park it is in, or nothing if it is awake.
  const auto sleeper = [&]() -> std::optional<std::pair<int64_t, uint32_t>> {
    jthread first = queue.FirstAsleep(jvmti_, jni_, lock.object);
    if (first == nullptr) return std::nullopt;
    const int64_t id = recorder_.threads().Id(jni_, first);
    return std::pair(id, recorder_.trace().waits.VersionOf(id));
  };
  const auto before = sleeper();
  jthread owner = queue.Owner(jni_, lock.object);
  DropEndedWaits(lock);
  const auto waiters_slept = [&] { return before && sleeper() == before; };
  if (owner == nullptr)
    return {type.can_be_shared && waiters_slept() ? holding::HOLDING_SHARED
                                                  : holding::HOLDING_HAND_OVER,
            {}};
  const auto still_owner = [&] {
    return jni_->IsSameObject(queue.Owner(jni_, lock.object), owner) == JNI_TRUE;
  };
  return Owned(owner, with_stack, still_owner, waiters_slept);
}

int64_t OwnerFinder::CpuNs(jthread thread) const {
  return clocks_ != nullptr ? clocks_->CpuNs(reader_, jni_, thread) : 0;
}

int64_t OwnerFinder::Stirrings(const ContendedLock& lock) {
  int64_t sum = 0;
  for (jthread thread : lock.reentries) sum += CpuNs(thread);
  recorder_.trace().waits.ForEachOpenWait(
      [&](const WaitSlot&, uint32_t version, const OpenWait& wait) {
        if (wait.what == Waiting::kLock || wait.event.lock_hash != lock.lock_hash) return;
        sum += version + (wait.cpu_clock != 0 ? ClockNs(wait.cpu_clock) : 0);
      });
  return sum;
}

Finding OwnerFinder::FindInMonitor(ContendedLock& lock, bool with_stack) {
  // Before the owner is read, so that it is still fresh when its stack is taken.
  survey_.PlatformThreads();
  const int64_t stirrings = with_stack ? Stirrings(lock) : 0;
  const int64_t read_ns = NowNs();
  const std::optional<MonitorState> before = monitors_->Read(reader_, lock.monitor);
  DropEndedWaits(lock);
  std::erase_if(lock.reentries, [&](jthread thread) {
    return monitors_->BlockedOn(reader_, monitors_->threads().Of(jni_, thread)) != lock.monitor;
  });
  // Without a waiter, the monitor may have been freed before it was read.
  if (!before || (lock.waits.empty() && lock.reentries.empty())) return {};
  if (before->owner == 0) return {holding::HOLDING_HAND_OVER, {}};
  jthread owner = MonitorOwner(*before, lock.lock_hash);
  if (owner == nullptr) {
    return before->owner_id != 0 ? Finding{holding::HOLDING_OWNED, {before->owner_id}} : Finding{};
  }
  std::optional<MonitorState> after;
  const auto still_owner = [&] {
    after = monitors_->Read(reader_, lock.monitor);
    return after && after->owner == before->owner;
  };
  // A carrier may have moved on to another thread since the monitor was read.
  if (before->owner_id == 0 && recorder_.threads().IsVirtual(jni_, owner) &&
      !(still_owner() &&
        jni_->IsSameObject(MonitorOwner(*before, lock.lock_hash), owner) == JNI_TRUE)) {
    return {};
  }
  const auto has_clock = [](const Blocked& blocked) { return blocked.wait.cpu_clock != 0; };
  const auto waiters_slept = [&] {
    return before->all_asleep && after->all_asleep &&
           (std::ranges::all_of(lock.waits, has_clock) || NowNs() - read_ns < kQuickStackNs) &&
           Stirrings(lock) == stirrings;
  };
  return Owned(owner, with_stack, still_owner, waiters_slept);
}

jthread OwnerFinder::MonitorOwner(const MonitorState& state, uint32_t lock_hash) {
  if (jthread thread = state.owner_id != 0 ? survey_.ThreadWithId(state.owner_id) : nullptr)
    return thread;
  const auto search = [&](auto runs_owner) -> jthread {
    for (const auto& [id, thread] : survey_.PlatformThreads()) {
      const uintptr_t address = monitors_->threads().Of(jni_, thread);
      if (address != 0 && runs_owner(address)) return thread;
    }
    return nullptr;
  };
  jthread platform = search([&](uintptr_t address) { return address == state.owner; });
  if (platform == nullptr)
    platform =
        search([&](uintptr_t address) { return monitors_->RunsOwner(reader_, address, state); });
  if (platform == nullptr)
    return state.object != 0 ? recorder_.virtual_threads().Holding(jni_, lock_hash) : nullptr;
  if (!recorder_.virtual_threads().IsCarrier(jni_, platform)) return platform;
  // It may have gone on to carry another thread.
  jthread mounted = recorder_.virtual_threads().MountedOn(platform);
  if (mounted == nullptr ||
      (state.owner_id != 0 && recorder_.threads().Id(jni_, mounted) != state.owner_id))
    return nullptr;
  return mounted;
}

}  // namespace jvmtap::agent

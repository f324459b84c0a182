#include "daemon/contention/thread_list.h"

#include <algorithm>

#include "daemon/contention/api_forms.h"
#include "daemon/contention/stack_meaning.h"

namespace jvmtap::daemon {
namespace {

// The bits of the JVMTI specification.
constexpr uint32_t kAlive = 0x1;
constexpr uint32_t kWaitingIndefinitely = 0x10;
constexpr uint32_t kWaitingWithTimeout = 0x20;
constexpr uint32_t kBlockedOnMonitor = 0x400;

const char* StateName(uint32_t state) {
  if ((state & kAlive) == 0) return "TERMINATED";
  if ((state & kBlockedOnMonitor) != 0) return "BLOCKED";
  if ((state & kWaitingIndefinitely) != 0) return "WAITING";
  return (state & kWaitingWithTimeout) != 0 ? "TIMED_WAITING" : "RUNNABLE";
}

bool IsBlocked(const ThreadReading& thread) {
  return thread.lock_class &&
         (thread.lock_class->kind == WaitKind::kLock || (thread.state & kBlockedOnMonitor) != 0);
}

void FindOwners(absl::flat_hash_map<uint32_t, Party> owners, std::vector<ThreadReading>& threads) {
  // One that now waits for the lock itself has let go since its sample.
  for (const ThreadReading& thread : threads) {
    const auto owner = owners.find(thread.lock_hash);
    if (owner != owners.end() && owner->second.thread == thread.party.thread) owners.erase(owner);
  }
  for (ThreadReading& thread : threads) {
    const auto owner = owners.find(thread.lock_hash);
    if (owner != owners.end() && IsBlocked(thread))
      thread.owner = {owner->second.thread, owner->second.name, {}};
  }
}

void FindStill(int64_t time_ns, const absl::flat_hash_map<int64_t, const ThreadReading*>& before,
               std::vector<ThreadReading>& threads) {
  for (ThreadReading& thread : threads) {
    thread.still_since_ns = time_ns;
    if (!thread.lock_class || thread.cpu_ns == 0) continue;
    if (const auto same = before.find(thread.party.thread);
        same != before.end() && same->second->cpu_ns == thread.cpu_ns) {
      thread.still_since_ns = same->second->still_since_ns;
      thread.held_up_in = same->second->held_up_in;
    }
    if (thread.party.stack && !IsBlocked(thread) && !IsIdleWorker(*thread.party.stack))
      thread.held_up_in = thread.party.stack;
  }
}

}  // namespace

void ThreadList::Replace(int64_t time_ns, std::vector<ThreadReading> threads,
                         const WaitGraph& graph) {
  // A wait can outlive the agent's metadata, in which its class was defined.
  absl::flat_hash_map<int64_t, const ThreadReading*> before;
  for (const ThreadReading& thread : threads_) before[thread.party.thread] = &thread;
  for (ThreadReading& thread : threads) {
    const auto same = before.find(thread.party.thread);
    if (!thread.lock_class && thread.lock_hash != 0 && same != before.end() &&
        same->second->lock_hash == thread.lock_hash)
      thread.lock_class = same->second->lock_class;
  }
  FindOwners(graph.OwnersSince(time_ns - kSecondNs), threads);
  FindStill(time_ns, before, threads);
  time_ns_ = time_ns;
  threads_ = std::move(threads);
  if (next_base_.time_ns != 0 && time_ns - next_base_.time_ns < kSecondNs) return;
  base_ = std::exchange(next_base_, {time_ns, {}});
  for (const ThreadReading& thread : threads_)
    next_base_.by_thread[thread.party.thread] = thread.cpu_ns;
}

std::map<std::string, int64_t> ThreadList::CountByState() const {
  std::map<std::string, int64_t> counts = {
      {"RUNNABLE", 0}, {"BLOCKED", 0}, {"WAITING", 0}, {"TIMED_WAITING", 0}};
  for (const ThreadReading& thread : threads_) {
    // The JVM does not count an agent's threads either.
    const bool is_ours = thread.party.name && thread.party.name->text.starts_with("jvmtap ");
    if ((thread.state & kAlive) != 0 && !is_ours) ++counts[StateName(thread.state)];
  }
  return counts;
}

std::vector<v1::Thread> ThreadList::Describe(bool with_stacks) const {
  std::vector<v1::Thread> described;
  for (const ThreadReading& thread : threads_) {
    v1::Thread& out = described.emplace_back();
    *out.mutable_party() = ToApi(Party{thread.party.thread, thread.party.name,
                                       with_stacks ? thread.party.stack : thread.held_up_in});
    out.set_state(StateName(thread.state));
    out.set_cpu_ns(thread.cpu_ns);
    if (thread.cpu_ns != 0 && base_.time_ns != 0 && time_ns_ > base_.time_ns) {
      // A thread that is not in the base has started since.
      const auto before = base_.by_thread.find(thread.party.thread);
      const int64_t used_ns =
          thread.cpu_ns - (before != base_.by_thread.end() ? before->second : 0);
      out.set_cpu_share(std::clamp(
          static_cast<double>(used_ns) / static_cast<double>(time_ns_ - base_.time_ns), 0.0, 1.0));
    }
    if (!thread.lock_class) continue;
    *out.mutable_waits_for() = ToApi(thread.lock_class, thread.lock_hash);
    out.set_still_ns(time_ns_ - thread.still_since_ns);
    if (thread.owner.thread != 0) *out.mutable_owner() = ToApi(thread.owner);
  }
  std::ranges::stable_sort(described, std::greater(), [](const v1::Thread& thread) {
    return std::pair(thread.cpu_share(), thread.cpu_ns());
  });
  return described;
}

}  // namespace jvmtap::daemon

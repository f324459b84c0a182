#include "daemon/contention/wait_log.h"

#include <utility>

namespace jvmtap::daemon {
namespace {

// How long a thread may run between two parks and still have them counted as one wait.
constexpr int64_t kSettleNs = 60 * kSecondNs;
constexpr size_t kMaxLatest = 28672;

// A wait can outlive the agent's metadata. It was known in full when the wait was first seen.
void FillUnknown(const Wait& earlier, Wait& wait) {
  if (earlier.start_ns != wait.start_ns) return;
  WaitKey& key = wait.key;
  if (!key.lock_class) key.lock_class = earlier.key.lock_class;
  if (!key.waiter.name) key.waiter.name = earlier.key.waiter.name;
  if (!key.waiter.stack) key.waiter.stack = earlier.key.waiter.stack;
}

}  // namespace

void WaitLog::Advance(int64_t now_ns) {
  const bool new_second = now_ns / kSecondNs != now_ns_ / kSecondNs;
  now_ns_ = now_ns;
  history_.Advance(now_ns);
  if (new_second) Settle(now_ns - kSettleNs);
}

void WaitLog::Add(const Wait& wait) {
  if (latest_.size() >= kMaxLatest) Settle(now_ns_ + 1);
  const auto [at, is_first] = latest_.try_emplace(wait.key.waiter.thread);
  Wait& latest = at->second;
  if (!is_first && latest.start_ns != wait.start_ns) history_.Add(latest);
  latest = wait;
  if (open_.empty()) return;
  const auto open = open_.find(wait.key.waiter.thread);
  if (open != open_.end() && open->second.start_ns <= wait.start_ns) {
    FillUnknown(open->second, latest);
    open_.erase(open);
  }
}

void WaitLog::SetOpen(std::vector<Wait> waits) {
  const ByThread before = std::exchange(open_, {});
  for (Wait& wait : waits) {
    const int64_t thread = wait.key.waiter.thread;
    if (const auto seen = before.find(thread); seen != before.end())
      FillUnknown(seen->second, wait);
    open_[thread] = std::move(wait);
  }
}

bool WaitLog::GoesOn(const Wait& wait) const {
  const auto open = open_.find(wait.key.waiter.thread);
  return open != open_.end() && open->second.start_ns == wait.start_ns;
}

void WaitLog::Settle(int64_t time_ns) {
  absl::erase_if(latest_, [&](const ByThread::value_type& entry) {
    const Wait& wait = entry.second;
    if (wait.end_ns >= time_ns || GoesOn(wait)) return false;
    history_.Add(wait);
    return true;
  });
}

void WaitLog::ForEachRecent(absl::FunctionRef<void(const Wait&, bool)> visit) const {
  for (const auto& [thread, wait] : latest_) {
    if (!GoesOn(wait)) visit(wait, false);
  }
  for (const auto& [thread, wait] : open_) visit(wait, true);
}

}  // namespace jvmtap::daemon

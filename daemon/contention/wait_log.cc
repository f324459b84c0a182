#include "daemon/contention/wait_log.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "daemon/contention/stack_meaning.h"
#include "daemon/contention/stored_waits.h"

namespace jvmtap::daemon {
namespace {

// How long a thread may run between two parks and still have them counted as one wait.
constexpr int64_t kSettleNs = 60 * kSecondNs;
constexpr size_t kMaxLatest = 14336;
// Each save copies them several times.
constexpr size_t kMaxLatestNameBytes = 2 << 20;
constexpr size_t kMaxSharesPerWait = 32;
constexpr size_t kMaxSampledWaits = 57344;

// A wait can outlive the agent's metadata. It was known in full when the wait was first seen.
void FillUnknown(const Wait& earlier, Wait& wait) {
  if (earlier.start_ns != wait.start_ns) return;
  WaitKey& key = wait.key;
  if (!key.lock_class) key.lock_class = earlier.key.lock_class;
  if (!key.waiter.name) key.waiter.name = earlier.key.waiter.name;
  if (!key.waiter.stack) key.waiter.stack = earlier.key.waiter.stack;
}

// After a burst of threads.
template <typename Map>
void ShrinkIfSparse(Map& map) {
  if (map.capacity() > 8 * (map.size() + 16)) map.rehash(0);
}

}  // namespace

void WaitLog::BeginFrame(int64_t now_ns) {
  const bool new_second = now_ns / kSecondNs != this->now_ns() / kSecondNs;
  Advance(now_ns);
  if (!new_second) return;
  size_t name_bytes = 0;
  for (const auto& [thread, wait] : latest_)
    name_bytes += wait.key.waiter.name ? wait.key.waiter.name->text.size() : 0;
  Settle(name_bytes > kMaxLatestNameBytes ? now_ns + 1 : now_ns - kSettleNs);
  ShrinkIfSparse(latest_);
  ShrinkIfSparse(sampled_);
}

void WaitLog::Add(const Wait& wait) {
  if (latest_.size() >= kMaxLatest + open_.size()) Settle(now_ns() + 1);
  const auto [at, is_first] = latest_.try_emplace(wait.key.waiter.thread);
  Wait& latest = at->second;
  if (!is_first && latest.start_ns != wait.start_ns) Commit(latest);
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
    Commit(wait);
    return true;
  });
  // Samples whose wait was dropped, or was committed before they arrived.
  absl::erase_if(sampled_, [&](const auto& entry) {
    const Wait& wait = entry.second.wait;
    const auto latest = latest_.find(wait.key.waiter.thread);
    if (now_ns() - wait.end_ns < kSecondNs || GoesOn(wait) ||
        (latest != latest_.end() && latest->second.start_ns == wait.start_ns)) {
      return false;
    }
    AddShares(wait, entry.second.shares);
    return true;
  });
}

void WaitLog::Commit(const Wait& wait) {
  committed_ns_ += wait.duration_ns();
  const auto sampled = sampled_.empty() ? sampled_.end() : sampled_.find(IdOf(wait));
  if (sampled == sampled_.end()) return AddFinished(wait, {});
  AddFinished(wait, sampled->second.shares);
  sampled_.erase(sampled);
}

void WaitLog::Add(const OwnerSample& sample) {
  if (sample.key.holding == Holding::kReleased) return Release(sample.key);
  if (sample.weight_ns > 0) {
    const double part = 1 / static_cast<double>(std::max<size_t>(1, sample.waits.size()));
    for (const Wait& wait : sample.waits) {
      AddShare(wait, {sample.key.holding, sample.key.owner, sample.time_ns, sample.time_ns,
                      sample.weight_ns, part});
    }
  }
  if (sample.reentry_weight_ns > 0) {
    WaitKey key = sample.key;
    if (key.holding == Holding::kShared) key.holding = Holding::kUnattributed;
    for (const Party& waiter : sample.reentries) {
      key.waiter = waiter;
      AddReentry(key, sample.time_ns, sample.reentry_weight_ns,
                 1 / static_cast<double>(sample.reentries.size()));
    }
  }
}

void WaitLog::AddShare(const Wait& wait, const Share& share) {
  if (sampled_.size() >= kMaxSampledWaits && !sampled_.contains(IdOf(wait)))
    return AddShares(wait, {&share, 1});
  Sampled& sampled = sampled_[IdOf(wait)];
  sampled.wait = wait;
  const auto same = std::ranges::find_if(sampled.shares, [&](const Share& known) {
    return known.holding == share.holding && known.owner == share.owner;
  });
  if (same != sampled.shares.end()) {
    same->last_ns = std::max(same->last_ns, share.last_ns);
    same->weight_ns += share.weight_ns;
    same->samples += share.samples;
    return;
  }
  // Their time is right; only the length that they record for this wait falls short.
  if (sampled.shares.size() == kMaxSharesPerWait)
    AddShares(wait, std::exchange(sampled.shares, {}));
  sampled.shares.push_back(share);
}

void WaitLog::Release(const WaitKey& lock) {
  if (lock.owner.stack && IsFellowWaiter(*lock.owner.stack)) return;
  for (auto& [id, sampled] : sampled_) {
    if (sampled.wait.key.lock_hash != lock.lock_hash) continue;
    for (Share& share : sampled.shares) {
      if (share.holding != Holding::kShared) continue;
      share.holding = Holding::kReleased;
      share.owner = lock.owner;
    }
  }
}

void WaitLog::ForEachRecent(
    absl::FunctionRef<void(const Wait&, std::span<const Share>, bool)> visit) const {
  const auto shares_of = [&](const Wait& wait) {
    const auto sampled = sampled_.find(IdOf(wait));
    return sampled != sampled_.end() ? std::span(sampled->second.shares) : std::span<const Share>();
  };
  for (const auto& [thread, wait] : latest_) {
    if (!GoesOn(wait)) visit(wait, shares_of(wait), false);
  }
  for (const auto& [thread, wait] : open_) visit(wait, shares_of(wait), true);
}

const Wait* WaitLog::OpenWaitOf(int64_t thread) const {
  const auto open = open_.find(thread);
  return open != open_.end() ? &open->second : nullptr;
}

int64_t WaitLog::TotalNs() const {
  int64_t total_ns = committed_ns_;
  for (const auto& [thread, wait] : latest_) total_ns += GoesOn(wait) ? 0 : wait.duration_ns();
  for (const auto& [thread, wait] : open_) total_ns += wait.duration_ns();
  return total_ns;
}

Row WaitLog::State() {
  WaitsWriter writer(stacks_);
  writer.message.set_committed_ns(committed_ns_);
  writer.AddList(std::views::values(latest_));
  writer.AddList(std::views::values(open_));
  writer.AddList(std::views::values(sampled_) | std::views::transform(&Sampled::wait));
  int64_t index = 0;
  for (const auto& [id, sampled] : sampled_) {
    for (const Share& share : sampled.shares) {
      writer.AddKey({{}, 0, Detail::kFull, share.holding, {}, share.owner});
      for (const int64_t number : {index, share.first_ns, share.last_ns, share.weight_ns})
        writer.message.add_shares(number);
      writer.message.add_share_samples(share.samples);
    }
    ++index;
  }
  return writer.Finish();
}

void WaitLog::Restore(const Row& state) {
  WaitsReader reader(state, stacks_, archive_.get());
  committed_ns_ = reader.message.committed_ns();
  for (ByThread* waits : {&latest_, &open_}) {
    for (const Wait& wait : reader.NextList()) (*waits)[wait.key.waiter.thread] = wait;
  }
  const std::vector<Wait> sampled = reader.NextList();
  Column numbers(reader.message.shares());
  for (const double samples : reader.message.share_samples()) {
    const WaitKey key = reader.NextKey();
    const int64_t index = numbers.Next();
    const Share share{key.holding,    key.owner,      numbers.Next(),
                      numbers.Next(), numbers.Next(), samples};
    CheckStored(index >= 0 && index < std::ssize(sampled) && share.first_ns >= 0 &&
                share.first_ns <= share.last_ns && share.last_ns <= INT64_MAX / 2 &&
                share.weight_ns > 0);
    AddShare(sampled[index], share);
  }
}

}  // namespace jvmtap::daemon

#include "daemon/contention/wait_history.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxBuckets = 1024;
constexpr size_t kCellsPerCompaction = 4096;

}  // namespace

WaitHistory::WaitHistory(int64_t start_ns, size_t budget_bytes) : budget_bytes_(budget_bytes) {
  buckets_.push_back({start_ns, start_ns + kSecondNs, {}});
}

void WaitHistory::Advance(int64_t now_ns) {
  while (buckets_.back().end_ns <= now_ns) {
    // After a long silence, the distant part of it is coarse from the start.
    const int64_t start_ns = buckets_.back().end_ns;
    const int64_t seconds = std::max<int64_t>(1, (now_ns - start_ns) / kSecondNs / 64);
    buckets_.push_back({start_ns, start_ns + seconds * kSecondNs, {}});
    if (buckets_.size() > kMaxBuckets) MergeOnePair();
  }
}

size_t WaitHistory::IndexAt(int64_t time_ns) const {
  if (time_ns >= buckets_.back().start_ns) return buckets_.size() - 1;
  return std::ranges::upper_bound(buckets_, time_ns, {}, &Bucket::end_ns) - buckets_.begin();
}

void WaitHistory::Add(const Wait& wait) {
  const size_t last = IndexAt(wait.end_ns);
  for (size_t i = IndexAt(wait.start_ns); i <= last; ++i) {
    Bucket& bucket = buckets_[i];
    Tally& tally = bucket.waits.At(wait.key);
    if (tally.total_ns() == 0) ++cells_since_compaction_;
    tally.AddTime(std::min(wait.end_ns, bucket.end_ns) - std::max(wait.start_ns, bucket.start_ns));
    if (i == last) tally.AddWait(wait.duration_ns());
    bucket.bytes = 0;
  }
  if (cells_since_compaction_ >= kCellsPerCompaction) Compact();
}

std::span<const Bucket> WaitHistory::Overlapping(int64_t since_ns, int64_t until_ns) const {
  const auto first = std::ranges::upper_bound(buckets_, since_ns, {}, &Bucket::end_ns);
  return {first, std::ranges::lower_bound(first, buckets_.end(), until_ns, {}, &Bucket::start_ns)};
}

size_t WaitHistory::CellBytes() {
  size_t bytes = 0;
  for (Bucket& bucket : buckets_) {
    if (bucket.bytes == 0) bucket.bytes = bucket.waits.Bytes();
    bytes += bucket.bytes;
  }
  return bytes;
}

size_t WaitHistory::StackBytes() const {
  absl::flat_hash_set<const Stack*> seen;
  size_t bytes = 0;
  for (const Bucket& bucket : buckets_) {
    for (const auto& [key, tally] : bucket.waits.map()) {
      const Stack* stack = key.waiter.stack.get();
      if (stack != nullptr && seen.insert(stack).second)
        bytes += stack->frames.size() * sizeof(void*);
    }
  }
  return bytes;
}

void WaitHistory::Compact() {
  cells_since_compaction_ = 0;
  // Stacks that recur in every bucket cannot be merged away, so they take at most half the budget.
  const size_t room = budget_bytes_ - std::min(StackBytes(), budget_bytes_ / 2);
  while (buckets_.size() > 2 && CellBytes() > room) MergeOnePair();
}

void WaitHistory::MergeOnePair() {
  // The pair that is shortest for its age. The newest bucket is still being filled.
  const auto coarseness = [&](size_t i) {
    return static_cast<double>(buckets_[i + 1].end_ns - buckets_[i].start_ns) /
           static_cast<double>(buckets_.back().end_ns - buckets_[i + 1].end_ns);
  };
  size_t best = 0;
  for (size_t i = 1; i + 2 < buckets_.size(); ++i) {
    if (coarseness(i) < coarseness(best)) best = i;
  }
  Bucket& older = buckets_[best];
  Bucket& newer = buckets_[best + 1];
  older.end_ns = newer.end_ns;
  older.waits.Absorb(std::move(newer.waits));
  older.bytes = 0;
  buckets_.erase(buckets_.begin() + static_cast<ptrdiff_t>(best) + 1);
}

}  // namespace jvmtap::daemon

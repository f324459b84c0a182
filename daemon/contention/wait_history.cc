#include "daemon/contention/wait_history.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_set.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxBuckets = 1024;
constexpr size_t kCellsPerCompaction = 4096;

constexpr std::array kTables = {&Bucket::waits, &Bucket::blame, &Bucket::reentries};

Bucket EmptyBucket(int64_t start_ns, int64_t seconds) {
  Bucket bucket;
  bucket.start_ns = start_ns;
  bucket.end_ns = start_ns + seconds * kSecondNs;
  return bucket;
}

bool IsAmongLongest(const Bucket& bucket, const Wait& wait) {
  return bucket.longest.size() < kLongestWaits ||
         wait.duration_ns() > bucket.longest.back().duration_ns();
}

void AddLongest(Bucket& bucket, Wait wait) {
  std::vector<Wait>& longest = bucket.longest;
  const auto at =
      std::ranges::upper_bound(longest, wait.duration_ns(), std::greater(), &Wait::duration_ns);
  longest.insert(at, std::move(wait));
  if (longest.size() > kLongestWaits) longest.pop_back();
}

}  // namespace

int64_t Share::WeightIn(int64_t since_ns, int64_t until_ns) const {
  const auto weight_before = [&](int64_t time_ns) {
    const int64_t part_ns = std::clamp(time_ns, first_ns, last_ns + 1) - first_ns;
    return static_cast<int64_t>(__int128_t{weight_ns} * part_ns / (last_ns + 1 - first_ns));
  };
  return weight_before(until_ns) - weight_before(since_ns);
}

void Share::AddTo(Tally& tally, const Wait& wait, int64_t since_ns, int64_t until_ns) const {
  const int64_t within_ns = WeightIn(since_ns, until_ns);
  tally.AddTime(within_ns);
  tally.AddSamples(samples * static_cast<double>(within_ns) / static_cast<double>(weight_ns));
  if (wait.end_ns < since_ns || wait.end_ns >= until_ns) return;
  // A wait is sampled in proportion to its length, so each sample stands for this many like it.
  tally.AddWait(wait.duration_ns(),
                static_cast<double>(weight_ns) / static_cast<double>(wait.duration_ns() + 1));
}

WaitKey Share::KeyFor(const Wait& wait) const {
  WaitKey key = wait.key;
  key.holding = holding == Holding::kShared ? Holding::kUnattributed : holding;
  key.owner = owner;
  return key;
}

Wait WithMainOwner(const Wait& wait, std::span<const Share> shares) {
  if (shares.empty()) return wait;
  return {std::ranges::max_element(shares, {}, &Share::weight_ns)->KeyFor(wait), wait.start_ns,
          wait.end_ns};
}

WaitHistory::WaitHistory(int64_t start_ns, size_t budget_bytes) : budget_bytes_(budget_bytes) {
  buckets_.push_back(EmptyBucket(start_ns, 1));
}

void WaitHistory::Advance(int64_t now_ns) {
  while (buckets_.back().end_ns <= now_ns) {
    // After a long silence, the distant part of it is coarse from the start.
    const int64_t start_ns = buckets_.back().end_ns;
    const int64_t seconds = std::max<int64_t>(1, (now_ns - start_ns) / kSecondNs / 64);
    buckets_.push_back(EmptyBucket(start_ns, seconds));
    if (buckets_.size() > kMaxBuckets) MergeOnePair();
  }
}

size_t WaitHistory::IndexAt(int64_t time_ns) const {
  if (time_ns >= buckets_.back().start_ns) return buckets_.size() - 1;
  return std::ranges::upper_bound(buckets_, time_ns, {}, &Bucket::end_ns) - buckets_.begin();
}

Tally& WaitHistory::Cell(Bucket& bucket, WaitCells Bucket::* table, const WaitKey& key) {
  bucket.bytes = 0;
  Tally& tally = (bucket.*table).At(key);
  if (tally.total_ns() == 0) ++cells_since_compaction_;
  return tally;
}

void WaitHistory::Add(const Wait& wait, std::span<const Share> shares) {
  const size_t last = IndexAt(wait.end_ns);
  for (size_t i = IndexAt(wait.start_ns); i <= last; ++i) {
    Bucket& bucket = buckets_[i];
    Tally& tally = Cell(bucket, &Bucket::waits, wait.key);
    tally.AddTime(std::min(wait.end_ns, bucket.end_ns) - std::max(wait.start_ns, bucket.start_ns));
    if (i == last) tally.AddWait(wait.duration_ns());
  }
  if (IsAmongLongest(buckets_[last], wait)) AddLongest(buckets_[last], WithMainOwner(wait, shares));
  AddShares(wait, shares);
}

void WaitHistory::AddShares(const Wait& wait, std::span<const Share> shares) {
  for (const Share& share : shares) {
    const WaitKey key = share.KeyFor(wait);
    const auto add = [&](Bucket& bucket) {
      share.AddTo(Cell(bucket, &Bucket::blame, key), wait, bucket.start_ns, bucket.end_ns);
    };
    const size_t first = IndexAt(share.first_ns);
    const size_t last = IndexAt(share.last_ns);
    for (size_t i = first; i <= last; ++i) add(buckets_[i]);
    if (const size_t end = IndexAt(wait.end_ns); end < first || end > last) add(buckets_[end]);
  }
  CompactIfDue();
}

void WaitHistory::AddReentry(const WaitKey& key, int64_t time_ns, int64_t weight_ns,
                             double samples) {
  Tally& tally = Cell(buckets_[IndexAt(time_ns)], &Bucket::reentries, key);
  tally.AddTime(weight_ns);
  tally.AddSamples(samples);
  CompactIfDue();
}

std::span<const Bucket> WaitHistory::Overlapping(int64_t since_ns, int64_t until_ns) const {
  const auto first = std::ranges::upper_bound(buckets_, since_ns, {}, &Bucket::end_ns);
  return {first, std::ranges::lower_bound(first, buckets_.end(), until_ns, {}, &Bucket::start_ns)};
}

size_t WaitHistory::CellBytes() {
  size_t bytes = 0;
  for (Bucket& bucket : buckets_) {
    if (bucket.bytes == 0) {
      for (const auto table : kTables) bucket.bytes += (bucket.*table).Bytes();
    }
    bytes += bucket.bytes;
  }
  return bytes;
}

size_t WaitHistory::StackBytes() const {
  absl::flat_hash_set<const Stack*> seen;
  size_t bytes = 0;
  const auto count = [&](const Stack* stack) {
    if (stack != nullptr && seen.insert(stack).second)
      bytes += stack->frames.size() * sizeof(void*);
  };
  for (const Bucket& bucket : buckets_) {
    for (const auto table : kTables) {
      for (const auto& [key, tally] : (bucket.*table).map()) {
        count(key.waiter.stack.get());
        count(key.owner.stack.get());
      }
    }
  }
  return bytes;
}

void WaitHistory::CompactIfDue() {
  if (cells_since_compaction_ < kCellsPerCompaction) return;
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
  for (const auto table : kTables) (older.*table).Absorb(std::move(newer.*table));
  for (Wait& wait : newer.longest) AddLongest(older, std::move(wait));
  older.bytes = 0;
  buckets_.erase(buckets_.begin() + static_cast<ptrdiff_t>(best) + 1);
}

}  // namespace jvmtap::daemon

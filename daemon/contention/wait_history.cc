#include "daemon/contention/wait_history.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_set.h"
#include "daemon/contention/stored_waits.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kCellsPerCompaction = 4096;

constexpr std::array kTables = {&WaitSums::waits, &WaitSums::blame, &WaitSums::reentries};

bool IsAmongLongest(const WaitSums& bucket, const Wait& wait) {
  return bucket.longest.size() < kLongestWaits ||
         wait.duration_ns() > bucket.longest.back().duration_ns();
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

void WaitSums::Absorb(WaitSums&& other, bool more_follow) {
  for (const auto table : kTables) (this->*table).Absorb(std::move(other.*table), more_follow);
  for (Wait& wait : other.longest)
    KeepLargest(longest, std::move(wait), kLongestWaits, &Wait::duration_ns);
  bytes = 0;
}

Row WaitHistory::Encode(const WaitSums& sums) {
  WaitsWriter writer(stacks_);
  for (const auto table : kTables) writer.AddCells(sums.*table);
  writer.AddList(sums.longest);
  return writer.Finish();
}

WaitSums WaitHistory::Decode(const Row& row) const {
  WaitsReader reader(row, stacks_, archive_.get());
  return {reader.NextCells(), reader.NextCells(), reader.NextCells(), reader.NextList()};
}

Row WaitHistory::Merge(std::span<const Row> rows) {
  WaitSums sum;
  for (const Row& row : rows) sum.Absorb(Decode(row), &row != &rows.back());
  return Encode(sum);
}

void WaitHistory::EndSave(bool saved) {
  Timeline::EndSave(saved);
  stacks_.EndSave(saved);
}

void WaitHistory::DropCaches(bool running) {
  stacks_.DropCaches();
  if (!running) stacks_ = StackDictionary();
}

Tally& WaitHistory::Cell(Bucket& bucket, WaitCells WaitSums::* table, const WaitKey& key,
                         int64_t ns) {
  bucket.bytes = 0;
  Tally& tally = (bucket.*table).At(key, ns);
  if (tally.total_ns() == 0) ++cells_since_compaction_;
  return tally;
}

void WaitHistory::AddFinished(const Wait& wait, std::span<const Share> shares) {
  for (int64_t time_ns = wait.start_ns;;) {
    Bucket& bucket = At(time_ns);
    Tally& tally = Cell(bucket, &WaitSums::waits, wait.key, wait.duration_ns());
    tally.AddTime(std::min(wait.end_ns, bucket.end_ns) - time_ns);
    time_ns = bucket.end_ns;
    if (time_ns <= std::min(wait.end_ns, now_ns())) continue;
    tally.AddWait(wait.duration_ns());
    if (IsAmongLongest(bucket, wait))
      KeepLargest(bucket.longest, WithMainOwner(wait, shares), kLongestWaits, &Wait::duration_ns);
    return AddShares(wait, shares);
  }
}

void WaitHistory::AddShares(const Wait& wait, std::span<const Share> shares) {
  for (const Share& share : shares) {
    const WaitKey key = share.KeyFor(wait);
    bool has_count = false;
    // Returns the end of the bucket.
    const auto add = [&](int64_t time_ns) {
      Bucket& bucket = At(time_ns);
      share.AddTo(Cell(bucket, &WaitSums::blame, key, share.weight_ns), wait, bucket.start_ns,
                  bucket.end_ns);
      has_count = has_count || (wait.end_ns >= bucket.start_ns && wait.end_ns < bucket.end_ns);
      return bucket.end_ns;
    };
    for (int64_t time_ns = share.first_ns; time_ns <= std::min(share.last_ns, now_ns());)
      time_ns = add(time_ns);
    if (!has_count) add(wait.end_ns);
  }
  CompactIfDue();
}

void WaitHistory::AddReentry(const WaitKey& key, int64_t time_ns, int64_t weight_ns,
                             double samples) {
  Tally& tally = Cell(At(time_ns), &WaitSums::reentries, key, weight_ns);
  tally.AddTime(weight_ns);
  tally.AddSamples(samples);
  CompactIfDue();
}

size_t WaitHistory::CellBytes() {
  size_t bytes = 0;
  for (auto& [start, bucket] : unsaved()) {
    if (bucket.bytes == 0) {
      for (const auto table : kTables) bucket.bytes += (bucket.*table).Bytes();
    }
    bytes += bucket.bytes;
  }
  return bytes;
}

size_t WaitHistory::StackBytes() {
  absl::flat_hash_set<const Stack*> seen;
  size_t bytes = 0;
  const auto count = [&](const Stack* stack) {
    if (stack != nullptr && seen.insert(stack).second)
      bytes += stack->frames.size() * sizeof(void*);
  };
  for (const auto& [start, bucket] : unsaved()) {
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
  while (CellBytes() > room && Coarsen()) {
  }
}

}  // namespace jvmtap::daemon

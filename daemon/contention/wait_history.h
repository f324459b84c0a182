// Finished waits, summed in buckets of time. To stay within its memory while it cannot save them,
// the history merges buckets, so its totals stay exact.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "daemon/contention/stack_dictionary.h"
#include "daemon/contention/wait.h"
#include "daemon/contention/wait_cells.h"
#include "daemon/series/timeline.h"

namespace jvmtap::daemon {

inline constexpr size_t kLongestWaits = 5;

// The part of one wait that samples put on one owner, spread evenly from the first to the last.
struct Share {
  // The weight within a range of time, which includes its start.
  int64_t WeightIn(int64_t since_ns, int64_t until_ns) const;
  // Adds what lies within a range of time to `tally`. It has its part of the count if `wait` ends
  // there.
  void AddTo(Tally& tally, const Wait& wait, int64_t since_ns, int64_t until_ns) const;
  WaitKey KeyFor(const Wait& wait) const;

  Holding holding = Holding::kUnattributed;
  Party owner;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  int64_t weight_ns = 0;
  double samples = 0;
};

// `wait`, with the owner of its largest share.
Wait WithMainOwner(const Wait& wait, std::span<const Share> shares);

struct WaitSums {
  void Absorb(WaitSums&& other, bool more_follow = false);

  // Exact.
  WaitCells waits;
  // Sampled: the same time again, by who held the lock.
  WaitCells blame;
  // Sampled: time that no event reports.
  WaitCells reentries;
  // Of those that ended here, longest first, each with the owner that it waited for most.
  std::vector<Wait> longest;
  // Of the cells; 0 when they have changed since they were measured.
  size_t bytes = 0;
};

class WaitHistory : public Timeline<WaitSums> {
 public:
  WaitHistory(int64_t start_ns, size_t budget_bytes)
      : Timeline(start_ns, 1024), budget_bytes_(budget_bytes) {}

  Row Merge(std::span<const Row> rows) override;
  Row DictionaryAdditions() const override { return stacks_.Additions(); }
  void EndSave(bool saved) override;
  void DropCaches(bool running) override;

 protected:
  // The wait must lie between the start and the last Advance.
  void AddFinished(const Wait& wait, std::span<const Share> shares);
  // For a wait whose exact part has been added already, or lost.
  void AddShares(const Wait& wait, std::span<const Share> shares);
  void AddReentry(const WaitKey& key, int64_t time_ns, int64_t weight_ns, double samples);

  StackDictionary stacks_;

 private:
  Row Encode(const WaitSums& sums) override;
  WaitSums Decode(const Row& row) const override;
  Tally& Cell(Bucket& bucket, WaitCells WaitSums::* table, const WaitKey& key, int64_t ns);
  size_t CellBytes();
  size_t StackBytes();
  void CompactIfDue();

  size_t budget_bytes_;
  size_t cells_since_compaction_ = 0;
};

}  // namespace jvmtap::daemon

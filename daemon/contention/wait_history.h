// Finished waits, summed in buckets of time that follow each other without gaps. A bucket starts as
// one second. To stay within its memory the history merges neighbours, the older the more readily,
// so it always reaches back to the JVM's start and its totals stay exact.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "daemon/contention/wait.h"
#include "daemon/contention/wait_cells.h"

namespace jvmtap::daemon {

inline constexpr int64_t kSecondNs = 1'000'000'000;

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

struct Bucket {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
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

class WaitHistory {
 public:
  WaitHistory(int64_t start_ns, size_t budget_bytes);

  // Makes buckets up to `now_ns`.
  void Advance(int64_t now_ns);
  // The wait must lie between the start and the last Advance.
  void Add(const Wait& wait, std::span<const Share> shares);
  // For a wait whose exact part has been added already, or lost.
  void AddShares(const Wait& wait, std::span<const Share> shares);
  void AddReentry(const WaitKey& key, int64_t time_ns, int64_t weight_ns, double samples);

  // The buckets that overlap a range, oldest first.
  std::span<const Bucket> Overlapping(int64_t since_ns, int64_t until_ns) const;

 private:
  size_t IndexAt(int64_t time_ns) const;
  Tally& Cell(Bucket& bucket, WaitCells Bucket::* table, const WaitKey& key);
  size_t CellBytes();
  size_t StackBytes() const;
  void CompactIfDue();
  void MergeOnePair();

  size_t budget_bytes_;
  std::vector<Bucket> buckets_;
  size_t cells_since_compaction_ = 0;
};

}  // namespace jvmtap::daemon

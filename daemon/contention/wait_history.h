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

struct Bucket {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  WaitCells waits;
  // Of the cells; 0 when they have changed since they were measured.
  size_t bytes = 0;
};

class WaitHistory {
 public:
  static constexpr size_t kDefaultBytes = 8 << 20;

  explicit WaitHistory(int64_t start_ns, size_t budget_bytes = kDefaultBytes);

  // Makes buckets up to `now_ns`.
  void Advance(int64_t now_ns);
  // The wait must lie between the start and the last Advance.
  void Add(const Wait& wait);

  // The buckets that overlap a range, oldest first.
  std::span<const Bucket> Overlapping(int64_t since_ns, int64_t until_ns) const;

 private:
  size_t IndexAt(int64_t time_ns) const;
  size_t CellBytes();
  size_t StackBytes() const;
  void Compact();
  void MergeOnePair();

  size_t budget_bytes_;
  std::vector<Bucket> buckets_;
  size_t cells_since_compaction_ = 0;
};

}  // namespace jvmtap::daemon

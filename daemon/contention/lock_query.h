// Sums a JVM's waits in a range of time as a query asks.
//
// Waits are measured exactly and their owners are sampled. So each exact total, of one lock class
// and one group of waiters, is split in the proportions of its samples: the parts always add up to
// what was measured, and a total without samples is unattributed.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/contention/grouping.h"
#include "daemon/contention/wait_log.h"
#include "jvmtap/v1/locks.pb.h"
#include "proto/tally.h"

namespace jvmtap::daemon {

struct LockSum {
  void Merge(const LockSum& other);
  void Describe(v1::LockRow& row) const;

  Tally tally;
  int64_t in_progress = 0;
};

// It refers to nothing in the log.
struct LockSums {
  Interval covered;
  absl::flat_hash_map<WaitKey, LockSum> rows;
  // Each with whether it is in progress.
  std::vector<std::pair<Wait, bool>> longest;
  bool sampled = false;
  int64_t undecided_ns = 0;
  int64_t pinned_ns = 0;
  int64_t set_aside_ns = 0;
};

LockSums SumWaits(const WaitLog& log, const v1::QueryLocksRequest& request,
                  const Grouping& grouping, Interval range);

}  // namespace jvmtap::daemon

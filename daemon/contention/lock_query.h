// Sums a JVM's waits in a range of time as a query asks.
//
// Waits are measured exactly and their owners are sampled. So each exact total, of one lock class
// and one group of waiters, is split in the proportions of its samples: the parts always add up to
// what was measured, and a total without samples is unattributed.
#pragma once

#include <cstdint>
#include <span>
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

struct LockQuery {
  const v1::QueryLocksRequest& request;
  Grouping grouping;
};

// One for each query. Reading the buckets is most of the work, and is shared.
std::vector<LockSums> SumWaits(const WaitLog& log, std::span<const LockQuery> queries,
                               Interval range);

}  // namespace jvmtap::daemon

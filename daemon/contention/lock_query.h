// Groups a JVM's waits as a query asks.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/contention/tally.h"
#include "daemon/contention/wait_log.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::daemon {

struct LockGroup {
  WaitKey key;
  Tally tally;
  uint64_t in_progress = 0;
};

struct LockGroups {
  // What is covered.
  int64_t since_ns = 0;
  int64_t until_ns = 0;
  // Longest total first.
  std::vector<LockGroup> rows;
  LockGroup total;
};

absl::StatusOr<LockGroups> GroupWaits(const WaitLog& log, const v1::QueryLocksRequest& request,
                                      int64_t since_ns, int64_t until_ns);

void Describe(const LockGroup& group, v1::LockRow& row);

}  // namespace jvmtap::daemon

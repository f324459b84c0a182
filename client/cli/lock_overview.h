// What `jvmtap locks` says without --by: this lock cost this much, held here, by these threads,
// while these waited there.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "client/client.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::cli {

struct LockOverview {
  // The answer to the request itself.
  v1::QueryLocksResponse by_class;
  std::string text;
};

// `request` is grouped by lock class and limited to the number of locks to show. `depth` limits
// each stack.
absl::StatusOr<LockOverview> OverviewOfLocks(const Client& client, v1::QueryLocksRequest request,
                                             size_t depth);

}  // namespace jvmtap::cli

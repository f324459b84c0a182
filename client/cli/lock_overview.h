// What `jvmtap locks` says without --by: this lock cost this much, held here, by these threads,
// while these waited there.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "client/client.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::cli {

// `by_class` is the answer to `request`, which is grouped by lock class and limited to the number
// of locks to show. `depth` limits each stack.
absl::StatusOr<std::string> LockOverview(const Client& client, v1::QueryLocksRequest request,
                                         const v1::QueryLocksResponse& by_class, size_t depth);

}  // namespace jvmtap::cli

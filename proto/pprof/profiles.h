// The API's replies as pprof files, with the sample types that Go's runtime gives the same
// profiles.
#pragma once

#include <string>

#include "jvmtap/v1/locks.pb.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::pprof {

// With the owners' stacks if the rows are split by owner, as in a mutex profile, and otherwise with
// the waiters', as in a block profile. The rows' other keys become labels.
std::string LockProfile(const v1::QueryLocksResponse& reply);

// For allocations on the Java heap or by malloc. An object's class becomes a label.
std::string HeapProfile(const v1::GetAllocationsResponse& reply);

}  // namespace jvmtap::pprof

// Compares the lock waits of two JVMs, such as two releases.
#pragma once

#include <string>

#include "client/client.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::cli {

// Answers `request` as a daemon would, but with its compared_range taken from the JVM `against`.
// Frames match without their lines and the numbers in generated names.
absl::StatusOr<v1::QueryLocksResponse> CompareLocks(const Client& client,
                                                    v1::QueryLocksRequest request,
                                                    const std::string& against);

}  // namespace jvmtap::cli

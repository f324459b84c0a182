// A range of one JVM's history as a file: a line with the format's version, then a zstd frame of a
// store.v1.Bundle.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/history/stored_jvm.h"

namespace jvmtap::daemon {

inline constexpr size_t kMaxBundleBytes = 100 << 20;

// Needs the JVM's mutex. The error is RESOURCE_EXHAUSTED if it would be over `max_bytes`.
absl::StatusOr<std::string> MakeBundle(const StoredJvm& stored, Interval range, size_t max_bytes);
// The JVM, whose history is then in memory.
absl::StatusOr<std::shared_ptr<Jvm>> OpenBundle(const std::string& path, const Clock& clock);

}  // namespace jvmtap::daemon

// A range of one JVM's history as a file: a line with the format's version, then a zstd frame of a
// store.v1.Bundle.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/history/stored_jvm.h"
#include "daemon/jvm/registry.h"

namespace jvmtap::daemon {

inline constexpr size_t kMaxBundleBytes = 100 << 20;

// Needs the JVM's mutex. The error is RESOURCE_EXHAUSTED if it would be over `max_bytes`.
absl::StatusOr<std::string> MakeBundle(const StoredJvm& stored, Interval range, size_t max_bytes);
// Adds its JVM, whose history is then in memory. If the id is in use, the JVM gets another.
absl::Status OpenBundle(const std::string& path, uint32_t number, Registry& registry);

}  // namespace jvmtap::daemon

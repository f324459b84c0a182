// What the daemon holds about one JVM's memory. Not thread-safe.
#pragma once

#include "absl/status/statusor.h"
#include "daemon/memory/baselines.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

struct MemoryState {
  absl::StatusOr<v1::MemorySummary> summary = absl::UnavailableError("none has arrived yet");
  int64_t read_ns = 0;
  Baselines baselines;
};

}  // namespace jvmtap::daemon

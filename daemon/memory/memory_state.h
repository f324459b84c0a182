// What the daemon holds about one JVM's memory besides its counters and documents, none of which
// outlasts the daemon. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

struct MemoryState {
  struct Answer {
    std::string text;
    std::string refusal;
  };

  // Why the agent's last summary could not be read.
  absl::Status summary_status = absl::UnavailableError("none has arrived yet");
  // For the requests that a caller is waiting for, by token.
  std::map<uint64_t, Answer> answers;
  uint64_t last_token = 0;
  // What is being sampled on the present connection.
  std::set<v1::AllocationKind> sampling;
};

}  // namespace jvmtap::daemon

// An AgentStream that is held to limits on memory, and whose work is timed. One thread at a time
// may use it.
#pragma once

#include <cstdint>
#include <string_view>

#include "daemon/ingest/agent_stream.h"
#include "proto/pace.h"

namespace jvmtap::daemon {

class MeteredStream {
 public:
  static constexpr size_t kMaxDecodedBytes = 32 << 20;

  struct Outcome {
    // After an error, the connection must be closed.
    absl::Status status;
    int64_t wall_ns;
    int64_t cpu_ns;
    // How long to leave the next frame unread, because of all that the agent has defined of late.
    int64_t pause_ns;
  };

  // `max_memory_bytes` is the daemon's limit, or 0.
  MeteredStream(Registry& registry, AgentLink link, bool mask_secrets, int64_t max_memory_bytes);

  Outcome Consume(std::string_view frame);
  // Null until the first frame.
  const Jvm* jvm() const { return stream_.jvm(); }

 private:
  absl::Status ConsumeWithinLimits(std::string_view frame, size_t decoded_bytes);

  AgentStream stream_;
  const size_t max_defined_bytes_;
  // A turn is a kilobyte.
  Pace defining_;
  size_t decoded_since_release_ = 0;
};

}  // namespace jvmtap::daemon

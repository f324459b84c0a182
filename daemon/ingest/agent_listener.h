// Accepts agents on a Unix socket and feeds their frames to the registry, on a thread of its own
// and a second for costly frames.
// A peer that misbehaves loses its connection, with a logged reason, and affects no other, and one
// that sends too much is held to its share.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/jvm/registry.h"
#include "proto/event_kinds.h"

namespace jvmtap::daemon {

class AgentListener {
 public:
  // Each agent is told to make the changes in `defaults`. `max_memory_bytes` is the daemon's limit,
  // or 0.
  static std::unique_ptr<AgentListener> Start(Registry& registry, bool mask_secrets,
                                              KindChanges defaults = {},
                                              int64_t max_memory_bytes = 0);
  // Closes all connections.
  virtual ~AgentListener() = default;

  // Takes the place of any earlier socket, whose connections stay. Nothing may exist at `path`.
  virtual absl::Status Listen(const std::string& path) = 0;
  // While false, new connections are closed at once; their agents keep trying. Any thread may call.
  virtual void SetAccepting(bool accepting) = 0;
};

}  // namespace jvmtap::daemon

// Accepts agents on a Unix socket and feeds their frames to the registry, on one thread of its own.
// A peer that misbehaves loses its connection, with a logged reason, and affects no other.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/jvm/registry.h"

namespace jvmtap::daemon {

class AgentListener {
 public:
  static std::unique_ptr<AgentListener> Start(Registry& registry, bool mask_secrets);
  // Closes all connections.
  virtual ~AgentListener() = default;

  // Takes the place of any earlier socket, whose connections stay. Nothing may exist at `path`.
  virtual absl::Status Listen(const std::string& path) = 0;
};

}  // namespace jvmtap::daemon

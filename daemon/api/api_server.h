// Serves the API on one address, with gRPC's health and reflection services, on threads of its own.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/access/credentials.h"
#include "daemon/api/gate.h"
#include "daemon/api/stream_limits.h"
#include "daemon/calls/calls.h"

namespace jvmtap::daemon {

class ApiServer {
 public:
  // What all listeners share.
  struct Backend {
    const Calls& calls;
    Gate& gate;
    StreamLimits streams;
  };

  // `address` is HOST:PORT, with the `credentials` that callers need; or unix:PATH, with null, and
  // whoever can connect is an admin.
  static absl::StatusOr<std::unique_ptr<ApiServer>> Start(const std::string& address,
                                                          const Credentials* credentials,
                                                          const Backend& backend);
  // Ends the calls that are in progress.
  virtual ~ApiServer() = default;

  // The TCP port, which the system chooses if the address names port 0.
  virtual int port() const = 0;
  // What the health service says about this name.
  virtual void SetHealth(const std::string& name, bool serving) = 0;
  // To be called every second or so.
  virtual void CancelStalledCalls() = 0;
};

}  // namespace jvmtap::daemon

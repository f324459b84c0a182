// Serves the API on one address, with gRPC's health and reflection services, on threads of its own.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/calls/calls.h"

namespace jvmtap::daemon {

enum class Access : uint8_t { kRead, kControl };

class ApiServer {
 public:
  // `address` is HOST:PORT or unix:PATH. Whoever can connect to it has `access`.
  static absl::StatusOr<std::unique_ptr<ApiServer>> Start(const std::string& address, Access access,
                                                          const Calls& calls);
  // Ends the calls that are in progress.
  virtual ~ApiServer() = default;

  // The TCP port, which the system chooses if the address names port 0.
  virtual int port() const = 0;
};

}  // namespace jvmtap::daemon

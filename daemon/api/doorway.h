// Accepts the connections of one API listener, on a thread of its own, and bounds their number.
// gRPC's own listener takes any number, and stops for good when descriptors run out.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace jvmtap::daemon {

class Doorway {
 public:
  // Beyond this many, the process or address that has the most loses one.
  static constexpr size_t kMaxConnections = 256;

  // `address` is HOST:PORT or unix:PATH.
  static absl::StatusOr<std::unique_ptr<Doorway>> Bind(const std::string& address);
  // Leaves the connections open.
  virtual ~Doorway() = default;

  // 0 for a Unix socket.
  virtual int port() const = 0;
  // `take` becomes the owner of each connection's descriptor.
  virtual void Open(std::function<void(int listener, int connection)> take) = 0;
};

}  // namespace jvmtap::daemon

// The exclusive right to a Unix socket's path, held through a lock file beside it.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace jvmtap::daemon {

class SocketClaim {
 public:
  // Makes the directory if need be and removes a socket that a dead daemon left. Fails if another
  // daemon holds the path, or if another user could replace what is there.
  static absl::StatusOr<std::unique_ptr<SocketClaim>> Take(const std::string& path);

  SocketClaim(const SocketClaim&) = delete;
  SocketClaim& operator=(const SocketClaim&) = delete;
  // Removes the socket.
  ~SocketClaim();

  // Whether the socket and the lock file are still there, which a cleaner of /tmp may change.
  bool Intact() const;

 private:
  explicit SocketClaim(int lock_fd) : lock_fd_(lock_fd) {}

  int lock_fd_;
  std::string path_;
};

}  // namespace jvmtap::daemon

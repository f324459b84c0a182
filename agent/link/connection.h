// One connection to the daemon, with its framing. Only the sender uses it. Calls block while the
// daemon is slow, which holds up nothing but the sender. They throw std::exception when the
// connection is lost or the daemon breaks the protocol.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/descriptor.h"
#include "proto/pace.h"

namespace jvmtap::agent {

struct DaemonFrame {
  // Bit n is set for the wire Feature n.
  uint64_t feature_bits = 0;
  uint64_t command_id = 0;
  uint32_t command = 0;
  uint32_t seconds = 0;
  std::string argument;
};

class Connection {
 public:
  // Returns false if no daemon listens at `path` that runs as this user, root or `trusted_uid`.
  bool Open(const std::string& path, std::optional<uid_t> trusted_uid);

  int fd() const { return socket_.get(); }
  void Send(std::string_view frame);
  // Takes its time when frames come so fast that obeying them would use the application's CPU.
  DaemonFrame Receive();

 private:
  void ReadExactly(void* destination, size_t bytes, bool begins_frame);

  Descriptor socket_;
  Pace pace_{256, std::chrono::milliseconds(5)};
};

}  // namespace jvmtap::agent

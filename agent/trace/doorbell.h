// Wakes one sleeping agent thread. Any thread may ring, and ringing never blocks.
#pragma once

#include <poll.h>

#include <cstdint>

#include "proto/descriptor.h"

namespace jvmtap::agent {

class Doorbell {
 public:
  static constexpr int64_t kForever = INT64_MAX;

  // Throws std::system_error if the process has no descriptor left.
  Doorbell();

  void Ring();

  // Sleeps until the bell has rung, `other` is ready or the monotonic clock reaches `deadline_ns`.
  // Returns whether it has rung since the last call. May return early.
  bool Wait(int64_t deadline_ns, pollfd* other = nullptr);

 private:
  Descriptor event_;
};

}  // namespace jvmtap::agent

// The limits on streaming calls. Each listener counts its own, so that remote clients cannot use up
// those of api.sock.
#pragma once

#include "absl/time/time.h"

namespace jvmtap::daemon {

struct StreamLimits {
  int at_once = 64;
  absl::Duration longest = absl::Hours(24);
  // After this long without taking a reply, a client loses a unary call; and a stream, if another
  // needs its place.
  absl::Duration reply_time = absl::Seconds(30);
};

}  // namespace jvmtap::daemon

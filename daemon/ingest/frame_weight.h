// Tells how much memory a frame would take once it is decoded, which can be a hundred times its
// length.
#pragma once

#include <cstddef>
#include <string_view>

namespace jvmtap::daemon {

struct FrameWeight {
  size_t bytes = 0;
  // The encoded length of its definitions.
  size_t defining_bytes = 0;
};

// An estimate for an encoded AgentFrame. It stops counting above `enough`, and where the frame is
// damaged.
FrameWeight WeighFrame(std::string_view frame, size_t enough);

}  // namespace jvmtap::daemon

// Something that the sender reads by itself, without entering the JVM, so that it keeps flowing
// during a pause. Only the sender calls.
#pragma once

#include "agent/link/frame_builder.h"

namespace jvmtap::agent {

class Source {
 public:
  virtual ~Source() = default;

  // Before the definitions are sent: takes whatever refers to some.
  virtual void Gather() {}
  // Adds what is new to a frame. `is_tick` several times a second, and for the last frame.
  virtual void AddTo(FrameBuilder& frame, bool is_tick) = 0;
};

}  // namespace jvmtap::agent

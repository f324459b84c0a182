// Ships the single events, and the counts of those that were lost.
#pragma once

#include <string>

#include "agent/link/source.h"
#include "agent/trace/event_queue.h"

namespace jvmtap::agent {

class SingleEvents final : public Source {
 public:
  explicit SingleEvents(EventQueue& queue) : queue_(queue) {}

  void Gather() override;
  void AddTo(FrameBuilder& frame, bool is_tick) override;

 private:
  EventQueue& queue_;
  std::string encoded_;
};

}  // namespace jvmtap::agent

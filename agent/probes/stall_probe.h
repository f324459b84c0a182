// Tells of a pause while it lasts. On each tick the sender wakes the poller, whose first act is to
// enter the JVM; if it has not come out by the next tick, the JVM is stopped or is stopping.
#pragma once

#include <jni.h>

#include <atomic>
#include <cstdint>

#include "agent/link/source.h"
#include "agent/trace/clock.h"
#include "agent/trace/doorbell.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

class StallProbe final : public Source {
 public:
  explicit StallProbe(Doorbell& poller) : poller_(poller) {}

  // For the poller. `work` must be quick unless the JVM holds it up.
  template <typename Work>
  void During(JNIEnv* jni, Work work) {
    entered_ns_ = NowNs();
    jni->ExceptionOccurred();
    work();
    entered_ns_ = 0;
  }

  void AddTo(FrameBuilder& frame, bool is_tick) override {
    if (!is_tick) return;
    const int64_t entered_ns = entered_ns_;
    if (entered_ns != 0 && NowNs() - entered_ns > 100 * kMillisecondNs) {
      frame.writer().add_fixed64(fields::AgentFrame::stalled_since_ns, entered_ns);
    }
    poller_.Ring();
  }

 private:
  Doorbell& poller_;
  std::atomic<int64_t> entered_ns_{0};
};

}  // namespace jvmtap::agent

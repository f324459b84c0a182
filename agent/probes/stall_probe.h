// Tells of a pause while it lasts. When a safepoint has begun, the sender wakes the poller, whose
// first act is to enter the JVM; if it has not come out by the next tick, the JVM is stopped or is
// stopping.
#pragma once

#include <jni.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "agent/hotspot/perf_entries.h"
#include "agent/link/source.h"
#include "agent/trace/clock.h"
#include "agent/trace/doorbell.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

class StallProbe final : public Source {
 public:
  // Without `perf_data`, a safepoint may have begun at any tick.
  StallProbe(Doorbell& poller, std::string_view perf_data) : poller_(poller) {
    for (const PerfEntry& entry : PerfEntries(perf_data)) {
      if (entry.name == "sun.rt.safepoints") safepoints_ = entry.value;
    }
  }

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
    // The JVM counts a safepoint just before it asks threads to stop, so one look could come too
    // soon.
    const bool has_begun = safepoints_.empty() || safepoints_ != seen_[0];
    seen_ = {std::move(seen_[1]), std::string(safepoints_)};
    if (has_begun) poller_.Ring();
  }

 private:
  Doorbell& poller_;
  std::atomic<int64_t> entered_ns_{0};
  // The live counter, and its bytes at the last two ticks.
  std::string_view safepoints_;
  std::array<std::string, 2> seen_;
};

}  // namespace jvmtap::agent

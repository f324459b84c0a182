// Plays the probes and the sender towards the wait table.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "agent/trace/trace.h"

namespace jvmtap::agent {

struct WaitsOfThreads {
  explicit WaitsOfThreads(size_t cap_bytes = 5 << 20) : trace(std::make_unique<Trace>(cap_bytes)) {}

  WaitSlot* Begin(int64_t thread, int64_t start_ns, bool is_virtual = false) {
    WaitSlot* slot = trace->waits.Reclaim(thread);
    if (slot == nullptr) slot = trace->waits.ClaimNew(thread, is_virtual);
    if (slot != nullptr)
      trace->waits.Begin(*slot, {{start_ns, 0, thread, 0, 0, 0, 0}, Waiting::kLock, 0, 0});
    return slot;
  }

  // As the sender does it.
  std::vector<WaitEvent> Drain() {
    std::vector<EventBuffer*> buffers;
    trace->waits.ReclaimBuffers(buffers);
    trace->buffers.Collect(buffers);
    std::ranges::sort(buffers, {}, &EventBuffer::serial);
    std::vector<WaitEvent> events;
    for (EventBuffer* buffer : buffers) {
      events.insert(events.end(), buffer->events, buffer->events + buffer->count);
      trace->buffers.Return(buffer);
    }
    return events;
  }

  const std::unique_ptr<Trace> trace;
};

}  // namespace jvmtap::agent

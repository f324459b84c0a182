// Everything that lies between the probes and the sender. One per JVM, never destroyed, since
// application threads may still be in a callback when the process exits.
#pragma once

#include "agent/trace/buffer_pool.h"
#include "agent/trace/dictionary.h"
#include "agent/trace/doorbell.h"
#include "agent/trace/event_queue.h"
#include "agent/trace/freeze_meter.h"
#include "agent/trace/sampler_alarm.h"
#include "agent/trace/statistics.h"
#include "agent/trace/switches.h"
#include "agent/trace/wait_clock.h"
#include "agent/trace/wait_table.h"

namespace jvmtap::agent {

struct Trace {
  // The wait table, the single events, the sender's frame, the agent's threads and its code.
  static constexpr size_t kFixedBytes = 4 << 20;

  // Of the rest of the cap, a third goes to buffers and two thirds to metadata.
  explicit Trace(size_t cap_bytes)
      : buffers((cap_bytes - kFixedBytes) / 3, sender_bell, statistics),
        waits(buffers, statistics),
        dictionary((cap_bytes - kFixedBytes) / 3 * 2) {}

  Statistics statistics;
  WaitClock clock;
  Switches switches;
  Doorbell sender_bell;
  FreezeMeter freezes;
  SamplerAlarm sampler;
  BufferPool buffers;
  WaitTable waits;
  Dictionary dictionary;
  EventQueue singles{sender_bell};
};

}  // namespace jvmtap::agent

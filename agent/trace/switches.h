// What is enabled, for the probes to consult. The poller writes, seldom, and any thread reads.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "proto/event_kinds.h"

namespace jvmtap::agent {

struct alignas(64) Switches {
  bool Everywhere(Kind kind) const { return Has(everywhere.load(std::memory_order_relaxed), kind); }
  void SetCommanded(Kind kind, bool on) { on ? commanded |= Only(kind) : commanded &= ~Only(kind); }

  std::atomic<Kinds> everywhere{0};
  // For some threads, each of which has its own kinds in JVMTI's thread-local storage.
  std::atomic<Kinds> somewhere{0};
  // On for a while by a command of their own, such as jvmtap gc --detail.
  std::atomic<Kinds> commanded{0};
  // Waits for anything but a lock: the shortest that anyone wants, and that the history does.
  std::atomic<int64_t> shortest_other_wait_ns{INT64_MAX};
  std::atomic<int64_t> shortest_kept_other_wait_ns{INT64_MAX};
  // A virtual thread's wait that began before this may have ended unseen.
  std::atomic<int64_t> other_waits_since_ns{0};
};

}  // namespace jvmtap::agent

// A lock that threads are blocked on, as one round of the sampler finds it.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <vector>

#include "agent/trace/wait_table.h"

namespace jvmtap::agent {

struct Blocked {
  bool StillWaiting() const { return slot->wait.version() == version; }

  const WaitSlot* slot;
  uint32_t version;
  OpenWait wait;
};

struct ContendedLock {
  uint32_t lock_class = 0;
  uint32_t lock_hash = 0;
  bool is_monitor = false;
  // The JVM's record of a monitor, or a local reference to any other lock; if they were found.
  uintptr_t monitor = 0;
  jobject object = nullptr;
  std::vector<Blocked> waits;
  // Threads that need the lock back after Object.wait or Condition.await.
  std::vector<jthread> reentries;
};

}  // namespace jvmtap::agent

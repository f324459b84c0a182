// Lets the owner sampler sleep for as long as no thread is blocked. Any thread may wake it, which
// costs one load unless it is asleep.
#pragma once

#include <atomic>

#include "agent/trace/doorbell.h"

namespace jvmtap::agent {

class SamplerAlarm {
 public:
  void Wake() {
    if (asleep_.load(std::memory_order_relaxed) && asleep_.exchange(false)) bell_.Ring();
  }

  // A thread has been notified or signalled. It had to get a lock back, which raises no event, and
  // others may be doing so.
  void NoteNotification() {
    if (!notified_.load(std::memory_order_relaxed))
      notified_.store(true, std::memory_order_relaxed);
    Wake();
  }

  // For the sampler.
  Doorbell& bell() { return bell_; }
  bool TakeNotification() { return notified_.exchange(false); }
  void Sleep() { asleep_ = true; }

 private:
  Doorbell bell_;
  std::atomic<bool> asleep_{false};
  std::atomic<bool> notified_{false};
};

}  // namespace jvmtap::agent

// Sums the time for which the whole process did not run. The agent's threads sleep through it: no
// pause of the JVM's holds them up there, so only that makes them oversleep. Each is a witness,
// because any one may have been at work.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "agent/trace/clock.h"
#include "agent/trace/doorbell.h"

namespace jvmtap::agent {

class FreezeMeter {
 public:
  // As Doorbell::Wait.
  void Sleep(Doorbell& bell, int64_t until_ns, pollfd* other = nullptr) {
    const int64_t due_ns = std::max(until_ns, NowNs());
    bell.Wait(until_ns, other);
    if (const int64_t now_ns = NowNs(); now_ns - due_ns > kShortestNs) Add(due_ns, now_ns);
  }

  int64_t total_ns() const { return total_ns_; }

 private:
  static constexpr int64_t kShortestNs = kSecondNs;

  // Of several accounts of one freeze, the longest counts.
  void Add(int64_t since_ns, int64_t until_ns) {
    const std::lock_guard lock(mutex_);
    if (since_ns >= last_until_ns_) last_ns_ = 0;
    total_ns_ += std::max<int64_t>(0, until_ns - since_ns - last_ns_);
    last_ns_ = std::max(last_ns_, until_ns - since_ns);
    last_until_ns_ = until_ns;
  }

  std::atomic<int64_t> total_ns_{0};
  std::mutex mutex_;
  // Of the last freeze.
  int64_t last_until_ns_ = 0;
  int64_t last_ns_ = 0;
};

}  // namespace jvmtap::agent

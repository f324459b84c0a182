// The agent's clocks. Any thread may read them.
#pragma once

#include <cstdint>
#include <ctime>
#include <utility>

namespace jvmtap::agent {

inline constexpr int64_t kMillisecondNs = 1'000'000;
inline constexpr int64_t kSecondNs = 1'000'000'000;

// Returns 0 if the clock does not exist, as for the CPU clock of a thread that has ended.
inline int64_t ClockNs(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecondNs + time.tv_nsec;
}

inline int64_t NowNs() { return ClockNs(CLOCK_MONOTONIC); }

// Measures the CPU time of the thread that calls it.
class CpuMeter {
 public:
  // Since the last call, or the start of the thread.
  int64_t LapNs() {
    const int64_t before_ns = std::exchange(used_ns_, ClockNs(CLOCK_THREAD_CPUTIME_ID));
    return used_ns_ - before_ns;
  }

 private:
  int64_t used_ns_ = 0;
};

}  // namespace jvmtap::agent

// The monotonic clock for waits, at a third of the price. Any thread may read it, without blocking.
//
// It reads the processor's cycle counter. It is set by the kernel's clock every 10 ms, and is used
// only while the last two rates agree. So a suspend, a migration or a slewed clock ends its use at
// once or within 10 ms.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "agent/trace/clock.h"
#include "agent/trace/seqlock.h"

namespace jvmtap::agent {

struct MachineClocks {
  // Earlier instructions may not have finished.
  static uint64_t Cycles() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }
  // It waits for earlier instructions.
  static int64_t Ns() { return NowNs(); }
};

template <typename Clocks>
class CycleClock {
 public:
  static constexpr int64_t kSpanNs = 10 * kMillisecondNs;

  // Before any wait, if the counters of all processors agree.
  void UseCycles() { has_cycles_ = true; }

  // For the start of a wait, where there is time to set the clock.
  int64_t StartNs() {
    if (!has_cycles_) return Clocks::Ns();
    const uint64_t cycles = Clocks::Cycles();
    const Setting setting = Current();
    return setting.Covers(cycles) ? setting.At(cycles) : Renew(cycles);
  }

  int64_t EndNs() const {
    const Setting setting = Current();
    if (setting.span_cycles == 0) return Clocks::Ns();
    const uint64_t cycles = Clocks::Cycles();
    return setting.Covers(cycles) ? setting.At(cycles) : Clocks::Ns();
  }

  // For whoever reports waits: now, but never before a time that this clock has given.
  int64_t ReportNs() const {
    // A setting is replaced only once the kernel's clock has passed all that it can give.
    const Setting setting = Current();
    const int64_t now_ns = Clocks::Ns();
    if (setting.span_cycles == 0) return now_ns;
    const uint64_t end = setting.cycles + setting.span_cycles;
    return std::max(now_ns, setting.At(std::clamp(Clocks::Cycles(), setting.cycles, end)));
  }

 private:
  static constexpr int kRateBits = 32;
  // A thread that took longer to read both clocks was interrupted.
  static constexpr uint64_t kLongestReading = 1000;
  static constexpr uint64_t kRateTolerance = 10'000;

  struct Setting {
    bool Covers(uint64_t now) const { return now - cycles < span_cycles; }
    int64_t At(uint64_t now) const {
      return ns + static_cast<int64_t>((now - cycles) * rate >> kRateBits);
    }

    uint64_t cycles;
    int64_t ns;
    // Nanoseconds per cycle.
    uint64_t rate;
    // 0 if the setting is not to be used.
    uint64_t span_cycles;
  };

  Setting Current() const { return setting_.Read(setting_.version()).value_or(Setting{}); }

  [[gnu::noinline]] int64_t Renew(uint64_t before) {
    const int64_t now_ns = Clocks::Ns();
    if (now_ns < due_ns_.load(std::memory_order_relaxed)) return now_ns;
    const uint64_t cycles = Clocks::Cycles();
    if (cycles - before > kLongestReading || renewing_.test_and_set(std::memory_order_acquire))
      return now_ns;
    const Setting last = setting_.Last();
    if (now_ns - last.ns >= kSpanNs) {
      if (last.ns != 0) setting_.Withdraw();
      setting_.Publish(After(last, cycles, now_ns));
      due_ns_.store(now_ns + kSpanNs, std::memory_order_relaxed);
    }
    renewing_.clear(std::memory_order_release);
    return now_ns;
  }

  static Setting After(const Setting& last, uint64_t cycles, int64_t now_ns) {
    // Waits this rare cost nothing by any clock.
    if (now_ns - last.ns > kSecondNs || cycles <= last.cycles) return {cycles, now_ns, 0, 0};
    const uint64_t rate =
        (static_cast<uint64_t>(now_ns - last.ns) << kRateBits) / (cycles - last.cycles);
    const bool is_steady =
        std::max(rate, last.rate) - std::min(rate, last.rate) < rate / kRateTolerance;
    return {cycles, now_ns, rate, is_steady ? (uint64_t{kSpanNs} << kRateBits) / rate : 0};
  }

  alignas(64) bool has_cycles_ = false;
  Seqlock<Setting> setting_{};
  std::atomic<int64_t> due_ns_{0};
  std::atomic_flag renewing_;
};

using WaitClock = CycleClock<MachineClocks>;

}  // namespace jvmtap::agent

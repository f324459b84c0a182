#include "agent/owners/sampling_clock.h"

#include <algorithm>

namespace jvmtap::agent {
namespace {

// At most 0.4% of one core, and pauses for under 0.1% of the time.
constexpr int64_t kTimePerCpuTime = 250;
constexpr int64_t kTimePerPauseTime = 1100;
// Virtual threads are kept from switching for under 2% of the time.
constexpr int64_t kTimePerSwitchlessTime = 50;
// A debt is paid off over this many samples, so that one slow sample leaves no long gap.
constexpr int64_t kInstalments = 8;
// Looking for deadlocks among very many threads can cost more than the budget, and is never
// skipped.
constexpr int64_t kLongestCpuDebtNs = 30'000'000'000;

}  // namespace

void SamplingClock::Spend(int64_t now_ns, int64_t cpu_ns, int64_t stack_ns) {
  cpu_paid_off_ns_ = std::min(std::max(cpu_paid_off_ns_, now_ns) + cpu_ns * kTimePerCpuTime,
                              now_ns + kLongestCpuDebtNs);
  const int64_t factor = stacks_stop_the_world_ ? kTimePerPauseTime
                         : has_virtual_threads_ ? kTimePerSwitchlessTime
                                                : 0;
  pauses_paid_off_ns_ = std::max(pauses_paid_off_ns_, now_ns) + stack_ns * factor;
}

void SamplingClock::ScheduleNext(int64_t now_ns, int64_t mean_gap_ns) {
  weight_ns_ = std::max(mean_gap_ns,
                        (std::max(cpu_paid_off_ns_, pauses_paid_off_ns_) - now_ns) / kInstalments);
  // In small steps that each may be the last, since a logarithm would need libm.
  constexpr int kStepsPerMean = 64;
  const int64_t step_ns = weight_ns_ / kStepsPerMean;
  due_ns_ = now_ns + std::uniform_int_distribution<int64_t>(0, step_ns)(random_);
  while (std::uniform_int_distribution(1, kStepsPerMean)(random_) != 1) due_ns_ += step_ns;
}

}  // namespace jvmtap::agent

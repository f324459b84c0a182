// Decides when the owner sampler takes its next sample, and how much time that stands for. Gaps are
// exponential, so samples fall evenly over time whatever rhythm the application has, and even if
// sampling starts only when a thread blocks. They grow as needed to keep within the budgets.
#pragma once

#include <cstdint>
#include <random>

namespace jvmtap::agent {

class SamplingClock {
 public:
  // `stacks_stop_the_world` on JDK 8 and 11.
  SamplingClock(bool stacks_stop_the_world, uint64_t seed)
      : stacks_stop_the_world_(stacks_stop_the_world), random_(seed) {}

  // Charges what the sampler has used.
  void Spend(int64_t now_ns, int64_t cpu_ns, int64_t stack_ns);
  // From now on stacks are rationed too, since no virtual thread can mount while one is taken.
  void NoteVirtualThreads() { has_virtual_threads_ = true; }
  void ScheduleNext(int64_t now_ns, int64_t mean_gap_ns);

  int64_t due_ns() const { return due_ns_; }
  int64_t weight_ns() const { return weight_ns_; }
  std::minstd_rand& random() { return random_; }

 private:
  const bool stacks_stop_the_world_;
  bool has_virtual_threads_ = false;
  std::minstd_rand random_;
  // When all that has been used will be within the budgets.
  int64_t cpu_paid_off_ns_ = 0;
  int64_t pauses_paid_off_ns_ = 0;
  int64_t due_ns_ = 0;
  int64_t weight_ns_ = 0;
};

}  // namespace jvmtap::agent

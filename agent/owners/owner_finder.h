// Finds who holds a contended lock, and what that thread is doing. For one round of the sampler.
//
// The JVM stops a thread for its stack at the next safepoint poll, which may lie after the unlock,
// and the thread may have locked again by the time one looks. So seeing the same owner before and
// after proves nothing. But a release has to wake a waiter, and that leaves traces: a stack is kept
// only if the waiters were all asleep before it was taken and have not stirred since, or if the
// owner has not run at all.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <functional>

#include "agent/hotspot/internals.h"
#include "agent/owners/survey.h"

namespace jvmtap::agent {

struct Finding {
  // A wire Holding.
  uint32_t holding = 0;
  Party owner;
};

class OwnerFinder {
 public:
  OwnerFinder(jvmtiEnv* jvmti, JNIEnv* jni, WaitRecorder& recorder, const Internals& internals,
              const SafeReader& reader, Survey& survey)
      : jvmti_(jvmti),
        jni_(jni),
        recorder_(recorder),
        monitors_(internals.monitors.get()),
        clocks_(internals.thread_clocks.get()),
        reader_(reader),
        survey_(survey) {}

  // Removes from `lock` the waits that were over by the time that its owner was read.
  Finding Find(ContendedLock& lock, bool with_stack);

  // How long threads may have been stopped for their stacks.
  int64_t stack_time_ns() const { return stack_time_ns_; }

 private:
  Finding FindInLock(ContendedLock& lock, bool with_stack);
  Finding FindInMonitor(ContendedLock& lock, bool with_stack);
  jthread MonitorOwner(const MonitorState& state, uint32_t lock_hash);
  // The two tests are made right after the stack has been taken, in this order.
  Finding Owned(jthread owner, bool with_stack, const std::function<bool()>& still_owner,
                const std::function<bool()>& waiters_slept);
  // 0 if it is unknown, as for a virtual thread.
  int64_t CpuNs(jthread thread) const;
  // Changes whenever a thread that waits for this monitor runs, comes or goes.
  int64_t Stirrings(const ContendedLock& lock);

  jvmtiEnv* jvmti_;
  JNIEnv* jni_;
  WaitRecorder& recorder_;
  const Monitors* monitors_;
  const ThreadClocks* clocks_;
  const SafeReader& reader_;
  Survey& survey_;
  int64_t stack_time_ns_ = 0;
};

}  // namespace jvmtap::agent

// Looks at contended locks at random moments and posts who holds them. It sleeps for as long as no
// thread is blocked or being notified, and while no daemon listens. One worker thread calls.
#pragma once

#include <jvmti.h>

#include <cstdint>

#include "agent/hotspot/internals.h"
#include "agent/hotspot/safe_reader.h"
#include "agent/link/mailbox.h"
#include "agent/owners/owner_finder.h"
#include "agent/owners/sampling_clock.h"
#include "agent/probes/release_probe.h"
#include "agent/probes/stragglers.h"
#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class OwnerSampler {
 public:
  OwnerSampler(jvmtiEnv* jvmti, WaitRecorder& recorder, ReleaseProbe& releases,
               Stragglers& stragglers, const Internals& internals, Mailbox& mailbox,
               int java_major);

  // Returns when to call again.
  int64_t Poll(JNIEnv* jni);

 private:
  // Returns whether any thread was blocked. With no weight it only looks for deadlocks.
  bool Round(JNIEnv* jni, int64_t weight_ns, int64_t reentry_weight_ns);
  void Post(JNIEnv* jni, const ContendedLock& lock, const Finding& finding, int64_t weight_ns,
            int64_t reentry_weight_ns);

  jvmtiEnv* jvmti_;
  WaitRecorder& recorder_;
  ReleaseProbe& releases_;
  Stragglers& stragglers_;
  const Internals& internals_;
  Mailbox& mailbox_;
  SafeReader reader_;
  SamplingClock clock_;
  CpuMeter cpu_;
  bool asleep_ = true;
  uint64_t observed_ = 0;
  int64_t rounds_without_waits_ = 0;
  int64_t rounds_without_reentries_ = 0;
  int64_t notified_ns_ = 0;
  int64_t deadlock_round_ns_ = 0;
  int64_t stack_time_ns_ = 0;
};

}  // namespace jvmtap::agent

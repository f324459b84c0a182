// Samples one kind of allocation for a period, and reports the totals by site. One worker thread
// calls; application threads come in through the subclasses' callbacks.
#pragma once

#include <jni.h>

#include <cstdint>
#include <string>

#include "agent/link/mailbox.h"
#include "agent/memory/site_table.h"

namespace jvmtap::agent {

class AllocationSampler {
 public:
  virtual ~AllocationSampler() = default;

  // Starts a new profile that lasts so long, or with 0 ends the present one. Returns why not.
  std::string Command(JNIEnv* jni, int64_t duration_ns);
  // Stops, and forgets the samples without a last report.
  void Drop(JNIEnv* jni);
  // About once a second. Sampling also goes on while it is `switched_on`. Returns when it next has
  // to be called, if that is sooner.
  int64_t Poll(JNIEnv* jni, bool switched_on);

  bool sampling() const { return start_ns_ != 0 && end_ns_ == 0; }
  // Why it is not sampling although it is switched on.
  const std::string& refusal() const { return refusal_; }
  bool commanded() const { return sampling() && until_ns_ != 0; }

 protected:
  // `task` is a wire MemoryTask. Samples are followed for `follow_ns` after sampling ends.
  AllocationSampler(uint32_t task, int64_t interval_bytes, int64_t follow_ns, Mailbox& mailbox)
      : task_(task), interval_bytes_(interval_bytes), follow_ns_(follow_ns), mailbox_(mailbox) {}

  // Returns why it cannot be done.
  virtual std::string Enable() = 0;
  virtual void Disable() = 0;
  // Brings the live figures up to date, and adds what else the wire Allocations holds.
  virtual void Check(JNIEnv* jni, FrameBuilder& report) = 0;
  // No thread is recording.
  virtual void ForgetSamples(JNIEnv* jni) = 0;
  // Adds an origin to a wire SampledSite.
  virtual void Describe(uint64_t origin, protozero::pbf_writer& site) const = 0;

  SiteTable sites_;
  int64_t start_ns_ = 0;

 private:
  std::string Start(JNIEnv* jni);
  void Stop(JNIEnv* jni);
  void Report(JNIEnv* jni, bool all);
  bool TryForget(JNIEnv* jni);

  const uint32_t task_;
  const int64_t interval_bytes_;
  const int64_t follow_ns_;
  Mailbox& mailbox_;
  // The end of the commanded period, or 0.
  int64_t until_ns_ = 0;
  int64_t end_ns_ = 0;
  int64_t report_due_ns_ = 0;
  bool following_ = false;
  bool switched_on_ = false;
  std::string refusal_;
};

}  // namespace jvmtap::agent

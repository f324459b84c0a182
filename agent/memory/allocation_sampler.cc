#include "agent/memory/allocation_sampler.h"

#include <poll.h>

#include <algorithm>

#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

bool AllocationSampler::TryForget(JNIEnv* jni) {
  if (start_ns_ == 0) return true;
  if (!sites_.TryClear()) return false;
  ForgetSamples(jni);
  start_ns_ = end_ns_ = 0;
  return true;
}

std::string AllocationSampler::Command(JNIEnv* jni, int64_t duration_ns) {
  if (duration_ns == 0 && switched_on_) return "it is being sampled as an event: see jvmtap events";
  Stop(jni);
  if (duration_ns == 0) return "";
  std::string refusal = Start(jni);
  if (refusal.empty()) until_ns_ = NowNs() + duration_ns;
  return refusal;
}

std::string AllocationSampler::Start(JNIEnv* jni) {
  Drop(jni);
  for (int tries = 0; !TryForget(jni); ++tries) {
    if (tries == 200) return "a thread is still recording an earlier sample: try again";
    poll(nullptr, 0, 5);
  }
  if (std::string refusal = Enable(); !refusal.empty()) return refusal;
  start_ns_ = NowNs();
  until_ns_ = 0;
  following_ = true;
  sites_.Open();
  Report(jni, true);
  return "";
}

void AllocationSampler::Stop(JNIEnv* jni) {
  if (!sampling()) return;
  sites_.Close();
  Disable();
  end_ns_ = NowNs();
  Report(jni, true);
}

void AllocationSampler::Drop(JNIEnv* jni) {
  if (sampling()) {
    sites_.Close();
    Disable();
    end_ns_ = NowNs();
  }
  following_ = false;
  TryForget(jni);
}

int64_t AllocationSampler::Poll(JNIEnv* jni, bool switched_on) {
  switched_on_ = switched_on;
  if (NowNs() >= until_ns_) until_ns_ = 0;
  refusal_ = switched_on && !sampling() ? Start(jni) : "";
  if (!switched_on && until_ns_ == 0) Stop(jni);
  if (!sampling() && (!following_ || NowNs() >= end_ns_ + follow_ns_)) {
    Drop(jni);
  } else if (NowNs() >= report_due_ns_) {
    Report(jni, false);
  }
  return commanded() ? until_ns_ : INT64_MAX;
}

void AllocationSampler::Report(JNIEnv* jni, bool all) {
  namespace field = fields::Allocations;
  CpuMeter cpu;
  cpu.LapNs();
  const int64_t now_ns = NowNs();
  FrameBuilder report;
  protozero::pbf_writer writer = report.writer();
  writer.add_uint32(field::task, task_);
  writer.add_fixed64(field::start_ns, start_ns_);
  writer.add_fixed64(field::end_ns, end_ns_);
  writer.add_fixed64(field::checked_ns, now_ns);
  writer.add_uint64(field::interval_bytes, interval_bytes_);
  Check(jni, report);
  sites_.Report(
      all, [this](uint64_t origin, protozero::pbf_writer& site) { Describe(origin, site); },
      report);
  FrameBuilder memory;
  memory.AddMessage(fields::MemoryFields::allocations, report);
  FrameBuilder frame;
  frame.AddMessage(fields::AgentFrame::memory, memory);
  if (all) {
    // No later report would make up for this one.
    mailbox_.Answer(mailbox_.connection(), frame.bytes());
  } else {
    mailbox_.Post(frame.bytes());
  }
  // Once sampling has ended, following the samples may take 0.05% of a core.
  report_due_ns_ = now_ns + std::max(kSecondNs / 2, sampling() ? 0 : 2000 * cpu.LapNs());
}

}  // namespace jvmtap::agent

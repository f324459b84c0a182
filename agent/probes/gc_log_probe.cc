#include "agent/probes/gc_log_probe.h"

#include <utility>

#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

// Each line is formatted within the pause, so only what the daemon reads is selected.
std::string Selection(bool is_zgc, bool has_summary, bool detailed) {
  if (is_zgc) return "gc=info,gc+start=info,gc+phases=info,safepoint=info";
  return std::string("gc=info,gc+plab=debug,safepoint=info,") +
         (has_summary ? "" : "gc+heap=info,gc+age=trace,") +
         (detailed ? "gc+phases=debug,gc+phases+task=trace" : "gc+phases=off,gc+phases+task=off");
}

std::string WhyNoLog(const Internal<Management>& management, int java_major, bool wanted) {
  if (!wanted) return "the agent was started with gc-log=off";
  if (java_major < 11)
    return "JDK 8 has no log to turn on: safepoints by operation, and G1's copying, waste, "
           "failures and workers, need JDK 11";
  return management.why_not;
}

}  // namespace

bool GcLogProbe::Start(JNIEnv* jni, int java_major, bool wanted, std::string_view perf_data) {
  std::string why_not = WhyNoLog(management_, java_major, wanted);
  if (why_not.empty()) {
    is_zgc_ = management_.get()->Flag<bool>("UseZGC");
    summarises_ = management_.get()->Flag<bool>("UseG1GC") && g1_heap_ != nullptr &&
                  summary_.Find(*g1_heap_, perf_data);
    if (!Configure(jni, false)) {
      why_not = can_redirect_ ? "the JVM refused VM.log, or its heap is too small to run that"
                              : "another tool has redirected the JVM's calls of fopen";
    }
  }
  mailbox_.SetShortfall(fields::Feature::FEATURE_GC_LOG, why_not);
  started_ = why_not.empty();
  return started_;
}

bool GcLogProbe::Run(JNIEnv* jni, const std::string& arguments) const {
  const std::string command = "VM.log output=" + stream_.name() + arguments;
  return management_.get()->Execute(jni, command.c_str()).has_value();
}

bool GcLogProbe::Configure(JNIEnv* jni, bool detailed) {
  const std::string arguments =
      // Tags are a sixth of a line's cost, and G1's usual lines can be told apart without them.
      (summarises_ && !detailed ? " decorators=timenanos" : " decorators=timenanos,tags") +
      (" what=" + Selection(is_zgc_, summarises_, detailed));
  if (stream_.is_open()) {
    if (Run(jni, arguments)) detailed_ = detailed;
  } else {
    can_redirect_ = stream_.Offer([&] { Run(jni, " output_options=filecount=0" + arguments); });
    detailed_ = detailed;
  }
  return stream_.is_open();
}

void GcLogProbe::Poll(JNIEnv* jni) {
  if (!started_) return;
  if (std::vector<Command> commands = mailbox_.TakeCommands(fields::Command::COMMAND_DETAIL_GC);
      !commands.empty()) {
    detailed_until_ns_ = NowNs() + commands.back().seconds * kSecondNs;
    commands_ = std::move(commands);
  }
  if (!mailbox_.Wanted(fields::Feature::FEATURE_GC_LOG)) {
    detailed_until_ns_ = 0;
    commands_.clear();
  }
  bool is_on = stream_.is_open();
  {
    // Here too, because the sender may have no daemon, or be stuck on one that does not read.
    const std::lock_guard lock(mutex_);
    Drain();
    gap_ = gap_ || !is_on;
  }
  const bool wanted = switches_.Everywhere(Kind::kGcPause);
  switches_.SetCommanded(Kind::kGcDetail, wanted && NowNs() < detailed_until_ns_);
  if (!wanted) {
    if (is_on) Run(jni, " what=all=off");
    return mailbox_.Complete(std::exchange(commands_, {}));
  }
  const bool detailed = NowNs() < detailed_until_ns_ || switches_.Everywhere(Kind::kGcDetail);
  if (!is_on || detailed != detailed_) is_on = Configure(jni, detailed);
  // Snapshots are not taken in its place.
  for (const uint32_t feature :
       {fields::Feature::FEATURE_GC_LOG, fields::Feature::FEATURE_GC_SNAPSHOTS}) {
    mailbox_.SetShortfall(
        feature, is_on ? ""
                       : "the log has been turned off, and turning it on needs room in the "
                         "Java heap, which is nearly full");
  }
  if (is_on && detailed == detailed_) mailbox_.Complete(std::exchange(commands_, {}));
}

void GcLogProbe::Drain() {
  const auto [text, gap] = stream_.Take();
  if (gap || unsent_.size() + text.size() > LogStream::kCapacity) {
    unsent_.clear();
    gap_ = true;
  }
  unsent_ += text;
}

void GcLogProbe::AddTo(FrameBuilder& frame, bool /*is_tick*/) {
  if (!started_) return;
  const std::lock_guard lock(mutex_);
  Drain();
  if (unsent_.empty()) return;
  frame.writer().add_bool(fields::AgentFrame::log_gap, std::exchange(gap_, false));
  frame.writer().add_bytes(fields::AgentFrame::log, std::exchange(unsent_, {}));
}

}  // namespace jvmtap::agent

#include "agent/probes/gc_snapshot_probe.h"

#include <algorithm>
#include <utility>

#include "agent/hotspot/perf_entries.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

bool DescribesPause(std::string_view name) {
  constexpr std::array kEndings = {".used",  ".capacity",  ".invocations",      ".name",
                                   ".cause", ".lastCause", ".tenuringThreshold"};
  return name.starts_with("sun.gc.generation.0.agetable.bytes.") ||
         (name.starts_with("sun.gc.") &&
          std::ranges::any_of(kEndings, [&](const char* end) { return name.ends_with(end); }));
}

}  // namespace

void GcSnapshotProbe::Start(std::string_view region) {
  size_t bytes = kPerfHeaderBytes;
  for (const PerfEntry& entry : PerfEntries(region)) {
    if (!DescribesPause(entry.name) || bytes + entry.whole.size() > sizeof(Copy::bytes)) continue;
    bytes += entry.whole.size();
    entries_.push_back(entry.whole);
  }
  if (!entries_.empty()) header_ = PerfHeader(region, entries_.size(), bytes);
}

void GcSnapshotProbe::Take(Copy& copy) const {
  copy.time_ns = NowNs();
  copy.size = header_.copy(copy.bytes.data(), header_.size());
  for (const std::string_view entry : entries_)
    copy.size += entry.copy(&copy.bytes[copy.size], entry.size());
}

void GcSnapshotProbe::OnStart(bool wanted) {
  // A collection that starts within another belongs to the same pause.
  if (entries_.empty() || depth_++ != 0) return;
  recording_ = wanted && written_ - sent_ < kPauses;
  if (recording_) Take(ring_[written_ % kPauses].before);
}

void GcSnapshotProbe::OnFinish() {
  if (depth_ == 0) return;
  if (--depth_ != 0) return;
  if (!recording_) {
    gap_ = true;
    return;
  }
  Pause& pause = ring_[written_ % kPauses];
  Take(pause.after);
  pause.gap = std::exchange(gap_, false);
  if (++written_ - sent_ == kPauses / 2) sender_.Ring();
}

void GcSnapshotProbe::AddTo(FrameBuilder& frame, bool /*is_tick*/) {
  namespace field = fields::GcSnapshots;
  for (const uint64_t end = written_; sent_ < end; ++sent_) {
    const Pause& pause = ring_[sent_ % kPauses];
    protozero::pbf_writer outer = frame.writer();
    protozero::pbf_writer message(outer, fields::AgentFrame::gc_snapshots);
    message.add_fixed64(field::start_ns, pause.before.time_ns);
    message.add_fixed64(field::end_ns, pause.after.time_ns);
    message.add_bytes(field::before, pause.before.bytes.data(), pause.before.size);
    message.add_bytes(field::after, pause.after.bytes.data(), pause.after.size);
    message.add_bool(field::gap, pause.gap);
  }
}

}  // namespace jvmtap::agent

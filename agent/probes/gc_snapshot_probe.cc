#include "agent/probes/gc_snapshot_probe.h"

#include "agent/probes/perf_data_probe.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {

void GcSnapshotProbe::Take(Copy& copy) const {
  copy.time_ns = NowNs();
  copy.size = UsedPart(region_).copy(copy.bytes.data(), copy.bytes.size());
}

void GcSnapshotProbe::OnStart(bool wanted) {
  // A collection that starts within another belongs to the same pause.
  if (region_.empty() || depth_++ != 0) return;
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
  if (++written_ - sent_ == kPauses / 4) sender_.Ring();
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

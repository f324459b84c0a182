#include "daemon/gc/gc_history.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "proto/tally.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxBuckets = 512;
constexpr size_t kMaxPauses = 1000;
constexpr size_t kMaxGroups = 128;

double PerSecond(int64_t amount, int64_t ns) {
  return static_cast<double>(amount) * kSecondNs / static_cast<double>(ns);
}

}  // namespace

void GcHistory::Sums::Absorb(const Sums& newer) {
  for (const auto& [name, tally] : newer.groups) groups[name].Merge(tally);
  evacuation.Absorb(newer.evacuation);
  allocated_bytes += newer.allocated_bytes;
  allocating_ns += newer.allocating_ns;
}

GcHistory::GcHistory(int64_t start_ns) : timeline_(start_ns, kMaxBuckets) {}

EvacuationSum::Cohorts GcHistory::ExpectedIn(const v1::Evacuation& evacuation) const {
  // G1 applies the threshold that it logs to the same collection, and Serial to the next.
  const int kept_below =
      std::min(evacuation.tenuring_threshold(), last_young_.tenuring_threshold());
  EvacuationSum::Cohorts expected;
  for (const v1::Age& before : last_young_.ages()) {
    const bool is_seen =
        std::ranges::count(evacuation.ages(), before.age() + 1, &v1::Age::age) != 0;
    if (before.bytes() > 0 && (is_seen || before.age() < kept_below))
      expected[before.age() + 1] = before.bytes();
  }
  return expected;
}

void GcHistory::AddPause(int64_t end_ns, v1::GcPause pause, bool ages_lag) {
  KindAndCause name(pause.kind(), pause.cause());
  if (names_.size() < kMaxGroups) names_.insert(name);
  Sums& sums = timeline_.At(end_ns);
  sums.groups[names_.contains(name) ? name : KindAndCause("[other]", "")].Add(pause.duration_ns());
  if (pause.has_heap_before_bytes() && pause.has_heap_after_bytes()) {
    AddHeap({end_ns - pause.duration_ns(), end_ns}, pause.heap_before_bytes(),
            pause.heap_after_bytes());
  } else if (pause.has_heap_after_bytes()) {
    after_last_ = {end_ns, pause.heap_after_bytes()};
  }
  if (pause.has_evacuation()) {
    EvacuationSum own;
    own.Add(pause.evacuation(), ExpectedIn(pause.evacuation()));
    sums.evacuation.Absorb(own);
    last_young_ = std::exchange(*pause.mutable_evacuation(), own.Describe());
    if (ages_lag) pause.mutable_evacuation()->clear_ages();
  }
  if (pause.kind().starts_with("Full")) last_young_.Clear();
  latest_.push_back({end_ns, pause.id(), pause.SerializeAsString()});
  if (latest_.size() > kMaxPauses) latest_.pop_front();
}

void GcHistory::AddCycle(int64_t id, Interval time, int64_t before_bytes, int64_t after_bytes) {
  AddHeap(time, before_bytes, after_bytes);
  const auto stored = std::find_if(latest_.rbegin(), latest_.rend(),
                                   [&](const Stored& pause) { return pause.id == id; });
  if (stored == latest_.rend()) return;
  v1::GcPause heap;
  heap.set_heap_before_bytes(before_bytes);
  heap.set_heap_after_bytes(after_bytes);
  heap.AppendToString(&stored->encoded);
}

void GcHistory::AddHeap(Interval time, int64_t before_bytes, int64_t after_bytes) {
  // Cycles of two generations can overlap.
  if (after_last_ && after_last_->time_ns < time.since_ns) {
    Sums& sums = timeline_.At(time.until_ns);
    sums.allocated_bytes += std::max<int64_t>(0, before_bytes - after_last_->bytes);
    sums.allocating_ns += time.since_ns - after_last_->time_ns;
  }
  after_last_ = {time.until_ns, after_bytes};
}

void GcHistory::AddGap() {
  after_last_.reset();
  last_young_.Clear();
}

Interval GcHistory::Describe(Interval range, v1::GetGcResponse& reply) const {
  Sums all;
  for (const Sums& sums : timeline_.Overlapping(range)) all.Absorb(sums);
  Tally total;
  for (const auto& [name, tally] : all.groups) {
    v1::GcPauseGroup& group = *reply.add_groups();
    group.set_kind(name.first);
    group.set_cause(name.second);
    *group.mutable_durations() = ToDurations(tally);
    total.Merge(tally);
  }
  std::sort(reply.mutable_groups()->begin(), reply.mutable_groups()->end(),
            [](const auto& a, const auto& b) {
              return a.durations().total_ns() > b.durations().total_ns();
            });
  *reply.mutable_total() = ToDurations(total);
  *reply.mutable_evacuation() = all.evacuation.Describe();
  const Interval covered = timeline_.Covered(range);
  if (all.allocating_ns > 0)
    reply.set_allocated_bytes_per_second(PerSecond(all.allocated_bytes, all.allocating_ns));
  if (reply.evacuation().has_promoted_bytes() && covered.length_ns() > 0) {
    reply.set_promoted_bytes_per_second(
        PerSecond(reply.evacuation().promoted_bytes(), covered.length_ns()));
  }
  return covered;
}

std::vector<v1::GcPause> GcHistory::Pauses(Interval range, int64_t wall_offset_ns) const {
  const Interval covered = timeline_.Covered(range);
  std::vector<v1::GcPause> pauses;
  for (auto stored = latest_.rbegin(); stored != latest_.rend(); ++stored) {
    if (stored->end_ns < covered.since_ns || stored->end_ns > covered.until_ns) continue;
    v1::GcPause& pause = pauses.emplace_back();
    pause.ParseFromString(stored->encoded);
    *pause.mutable_start_time() = google::protobuf::util::TimeUtil::NanosecondsToTimestamp(
        stored->end_ns - pause.duration_ns() + wall_offset_ns);
  }
  return pauses;
}

}  // namespace jvmtap::daemon

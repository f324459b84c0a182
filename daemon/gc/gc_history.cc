#include "daemon/gc/gc_history.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "proto/tally.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kRecentPauses = 256;
constexpr size_t kMaxPausesInASecond = 1000;
constexpr size_t kMaxMergedPauses = 16;
constexpr size_t kMaxGroups = 128;

double PerSecond(int64_t amount, int64_t ns) {
  return static_cast<double>(amount) * kSecondNs / static_cast<double>(ns);
}

v1::GcPause DatedPause(const std::string& encoded, int64_t wall_end_ns) {
  auto pause = ParseStored<v1::GcPause>(encoded);
  *pause.mutable_start_time() =
      google::protobuf::util::TimeUtil::NanosecondsToTimestamp(wall_end_ns - pause.duration_ns());
  return pause;
}

}  // namespace

void GcSums::Absorb(GcSums&& other) {
  if (other.last_end_ns() < last_end_ns()) std::swap(*this, other);
  for (const auto& [name, tally] : other.groups) groups[name].Merge(tally);
  stalls.Merge(other.stalls);
  evacuation.Absorb(other.evacuation);
  allocated_bytes += other.allocated_bytes;
  allocating_ns += other.allocating_ns;
  std::ranges::move(other.pauses, std::back_inserter(pauses));
  if (pauses.size() > kMaxMergedPauses) {
    std::nth_element(
        pauses.begin(), pauses.begin() + kMaxMergedPauses - 1, pauses.end() - 1,
        [](const auto& a, const auto& b) { return a.duration_ns() > b.duration_ns(); });
    pauses.erase(pauses.begin() + kMaxMergedPauses - 1, pauses.end() - 1);
  }
  std::ranges::sort(pauses, {}, &store::v1::Pause::end_ns);
}

Row GcHistory::Encode(const GcSums& sums) {
  store::v1::Collections stored;
  for (const auto& [name, tally] : sums.groups) {
    v1::GcPauseGroup& group = *stored.add_groups();
    group.set_kind(name.first);
    group.set_cause(name.second);
    AppendTally(tally, *stored.mutable_tallies());
  }
  if (sums.stalls.count() > 0) AppendTally(sums.stalls, *stored.mutable_stalls());
  sums.evacuation.Encode(stored);
  stored.set_allocated_bytes(sums.allocated_bytes);
  stored.set_allocating_ns(sums.allocating_ns);
  stored.mutable_pauses()->Assign(sums.pauses.begin(), sums.pauses.end());
  return ToRow(stored);
}

GcSums GcHistory::Decode(const Row& row) const {
  auto stored = ParseStored<store::v1::Collections>(row.data);
  GcSums sums{{}, {}, {}, stored.allocated_bytes(), stored.allocating_ns(), {}};
  TallyReader tallies(stored.tallies());
  for (const v1::GcPauseGroup& group : stored.groups())
    sums.groups[{group.kind(), group.cause()}] = tallies.Next();
  if (stored.has_stalls()) sums.stalls = TallyReader(stored.stalls()).Next();
  sums.evacuation.Decode(stored);
  std::ranges::move(*stored.mutable_pauses(), std::back_inserter(sums.pauses));
  return sums;
}

Row GcHistory::State() {
  v1::Durations totals;
  totals.set_count(totals_.pauses);
  totals.set_total_ns(totals_.pause_ns);
  return ToRow(totals);
}

void GcHistory::Restore(const Row& state) {
  const auto totals = ParseStored<v1::Durations>(state.data);
  totals_ = {totals.count(), totals.total_ns()};
}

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
  const GcSums::KindAndCause name(pause.kind(), pause.cause());
  if (names_.size() < kMaxGroups) names_.insert(name);
  ++totals_.pauses;
  totals_.pause_ns += pause.duration_ns();
  At(end_ns).groups[names_.contains(name) ? name : GcSums::KindAndCause("[other]", "")].Add(
      pause.duration_ns());
  if (pause.has_heap_before_bytes() && pause.has_heap_after_bytes()) {
    AddHeap({end_ns - pause.duration_ns(), end_ns}, pause.heap_before_bytes(),
            pause.heap_after_bytes());
  } else if (pause.has_heap_after_bytes()) {
    after_last_ = {end_ns, pause.heap_after_bytes()};
  }
  if (pause.has_evacuation()) {
    EvacuationSum own;
    own.Add(pause.evacuation(), ExpectedIn(pause.evacuation()));
    At(end_ns).evacuation.Absorb(own);
    last_young_ = std::exchange(*pause.mutable_evacuation(), own.Describe());
    if (ages_lag) pause.mutable_evacuation()->clear_ages();
  }
  if (pause.kind().starts_with("Full")) last_young_.Clear();
  store::v1::Pause& stored = recent_.emplace_back(pause.id(), store::v1::Pause()).second;
  stored.set_end_ns(end_ns);
  stored.set_duration_ns(pause.duration_ns());
  stored.set_encoded(pause.SerializeAsString());
  if (At(end_ns).pauses.size() < kMaxPausesInASecond) At(end_ns).pauses.push_back(stored);
  if (recent_.size() > kRecentPauses) recent_.pop_front();
}

void GcHistory::AddCycle(int64_t id, Interval time, int64_t before_bytes, int64_t after_bytes) {
  AddHeap(time, before_bytes, after_bytes);
  const auto latest = std::find_if(recent_.rbegin(), recent_.rend(),
                                   [&](const auto& pause) { return pause.first == id; });
  if (latest == recent_.rend()) return;
  store::v1::Pause& pause = latest->second;
  v1::GcPause heap;
  heap.set_heap_before_bytes(before_bytes);
  heap.set_heap_after_bytes(after_bytes);
  heap.AppendToString(pause.mutable_encoded());
  // The pause may have been saved already, so it is recorded again.
  std::vector<store::v1::Pause>& pauses = At(pause.end_ns()).pauses;
  if (pauses.size() < kMaxPausesInASecond) pauses.push_back(pause);
}

void GcHistory::AddHeap(Interval time, int64_t before_bytes, int64_t after_bytes) {
  // Cycles of two generations can overlap.
  if (after_last_ && after_last_->time_ns < time.since_ns) {
    GcSums& sums = At(time.until_ns);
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
  const Interval buckets = Buckets(range);
  const GcSums all = Sum(buckets);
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
  if (all.stalls.count() > 0) *reply.mutable_allocation_stalls() = ToDurations(all.stalls);
  *reply.mutable_evacuation() = all.evacuation.Describe();
  const Interval covered = Passed(buckets);
  if (all.allocating_ns > 0)
    reply.set_allocated_bytes_per_second(PerSecond(all.allocated_bytes, all.allocating_ns));
  if (reply.evacuation().has_promoted_bytes() && covered.length_ns() > 0) {
    reply.set_promoted_bytes_per_second(
        PerSecond(reply.evacuation().promoted_bytes(), covered.length_ns()));
  }
  return covered;
}

std::vector<v1::GcPause> GcHistory::Pauses(Interval range, size_t limit,
                                           int64_t wall_offset_ns) const {
  // By end, and by length since a log may give two pauses one time.
  std::map<std::pair<int64_t, int64_t>, std::string, std::greater<>> newest;
  Read(Buckets(range), 0, [&](const GcSums& sums) {
    for (const store::v1::Pause& pause : sums.pauses) {
      std::string& known = newest[{pause.end_ns(), pause.duration_ns()}];
      if (pause.encoded().size() > known.size()) known = pause.encoded();
      if (newest.size() > limit) newest.erase(std::prev(newest.end()));
    }
    // The next row may be of the same second.
    return newest.size() < limit || sums.pauses.empty() ||
           sums.last_end_ns() + kSecondNs > newest.rbegin()->first.first;
  });
  std::vector<v1::GcPause> pauses;
  pauses.reserve(newest.size());
  for (const auto& [times, encoded] : newest)
    pauses.push_back(DatedPause(encoded, times.first + wall_offset_ns));
  return pauses;
}

std::vector<v1::GcPause> GcHistory::Pauses(Interval range, int64_t wall_offset_ns) const {
  std::vector<v1::GcPause> pauses;
  for (auto at = recent_.rbegin(); at != recent_.rend() && at->second.end_ns() >= range.since_ns;
       ++at) {
    if (at->second.end_ns() < range.until_ns)
      pauses.push_back(DatedPause(at->second.encoded(), at->second.end_ns() + wall_offset_ns));
  }
  return pauses;
}

}  // namespace jvmtap::daemon

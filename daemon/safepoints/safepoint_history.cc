#include "daemon/safepoints/safepoint_history.h"

#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "proto/tally.h"

namespace jvmtap::daemon {
namespace {

using store::v1::Safepoint;

constexpr size_t kMaxOperations = 128;
constexpr size_t kWorst = 5;

}  // namespace

void SafepointSums::Absorb(const SafepointSums& other) {
  for (const auto& [name, operation] : other.operations) {
    operations[name].stopped.Merge(operation.stopped);
    operations[name].reach.Merge(operation.reach);
  }
  for (const Safepoint& safepoint : other.worst)
    KeepLargest(worst, safepoint, kWorst, &Safepoint::stopped_ns);
}

Row SafepointHistory::Encode(const SafepointSums& sums) {
  store::v1::Safepoints stored;
  for (const auto& [name, operation] : sums.operations) {
    stored.add_operations(name);
    AppendTally(operation.stopped, *stored.mutable_tallies());
    AppendTally(operation.reach, *stored.mutable_tallies());
  }
  stored.mutable_worst()->Assign(sums.worst.begin(), sums.worst.end());
  return ToRow(stored);
}

SafepointSums SafepointHistory::Decode(const Row& row) const {
  const auto stored = ParseStored<store::v1::Safepoints>(row.data);
  SafepointSums sums{{}, {stored.worst().begin(), stored.worst().end()}};
  TallyReader tallies(stored.tallies());
  for (const std::string& name : stored.operations())
    sums.operations[name] = {tallies.Next(), tallies.Next()};
  return sums;
}

bool SafepointHistory::AddLine(int64_t time_ns, const std::string& text) {
  static const RE2 kOneLine(
      R"re(^Safepoint "([ -~]{1,80}?)",.* Reaching safepoint: (\d{1,15}) ns,.* Total: (\d{1,15}) ns)re");
  static const RE2 kEntering(R"(^Entering safepoint region: ([ -~]{1,80}))");
  // Seven decimals, after a point or a comma as the JVM's locale has it.
  static const RE2 kStopped(
      R"(^Total time .* stopped: (\d{1,6})[.,](\d{7}) seconds, Stopping threads took: (\d{1,6})[.,](\d{7}))");
  std::string operation;
  int64_t stopped_ns = 0;
  int64_t reach_ns = 0;
  int64_t stopped_fraction = 0;
  int64_t reach_fraction = 0;
  if (RE2::PartialMatch(text, kStopped, &stopped_ns, &stopped_fraction, &reach_ns,
                        &reach_fraction)) {
    operation = entered_.empty() ? "[unknown]" : std::exchange(entered_, "");
    stopped_ns = stopped_ns * kSecondNs + stopped_fraction * 100;
    reach_ns = reach_ns * kSecondNs + reach_fraction * 100;
  } else if (!RE2::PartialMatch(text, kOneLine, &operation, &reach_ns, &stopped_ns)) {
    return RE2::PartialMatch(text, kEntering, &entered_) || text.starts_with("Leaving safepoint") ||
           text.starts_with("Application time");
  }
  Add(std::move(operation), time_ns, stopped_ns, reach_ns);
  return true;
}

void SafepointHistory::Add(std::string name, int64_t end_ns, int64_t stopped_ns, int64_t reach_ns) {
  if (names_.size() < kMaxOperations) names_.insert(name);
  if (!names_.contains(name)) name = "[other]";
  SafepointSums& sums = At(end_ns);
  sums.operations[name].stopped.Add(stopped_ns);
  sums.operations[name].reach.Add(reach_ns);
  Safepoint safepoint;
  safepoint.set_operation(name);
  safepoint.set_end_ns(end_ns);
  safepoint.set_stopped_ns(stopped_ns);
  safepoint.set_reach_ns(reach_ns);
  KeepLargest(sums.worst, std::move(safepoint), kWorst, &Safepoint::stopped_ns);
}

Interval SafepointHistory::Describe(Interval range, int64_t wall_offset_ns,
                                    v1::GetSafepointsResponse& reply) const {
  const Interval buckets = Buckets(range);
  const SafepointSums all = Sum(buckets);
  for (const auto& [name, operation] : all.operations) {
    v1::SafepointOperation& out = *reply.add_operations();
    out.set_name(name);
    *out.mutable_stopped() = ToDurations(operation.stopped);
    *out.mutable_reach() = ToDurations(operation.reach);
  }
  std::sort(
      reply.mutable_operations()->begin(), reply.mutable_operations()->end(),
      [](const auto& a, const auto& b) { return a.stopped().total_ns() > b.stopped().total_ns(); });
  for (const Safepoint& safepoint : all.worst) {
    v1::Safepoint& out = *reply.add_worst();
    *out.mutable_start_time() = google::protobuf::util::TimeUtil::NanosecondsToTimestamp(
        safepoint.end_ns() - safepoint.stopped_ns() + wall_offset_ns);
    out.set_operation(safepoint.operation());
    out.set_stopped_ns(safepoint.stopped_ns());
    out.set_reach_ns(safepoint.reach_ns());
  }
  return Passed(buckets);
}

}  // namespace jvmtap::daemon

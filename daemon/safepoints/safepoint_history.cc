#include "daemon/safepoints/safepoint_history.h"

#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "proto/tally.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxBuckets = 512;
constexpr size_t kMaxOperations = 128;
constexpr size_t kWorst = 5;

}  // namespace

void SafepointHistory::Sums::Absorb(const Sums& newer) {
  for (const auto& [name, operation] : newer.operations) {
    operations[name].stopped.Merge(operation.stopped);
    operations[name].reach.Merge(operation.reach);
  }
  for (const Safepoint& safepoint : newer.worst)
    KeepLargest(worst, safepoint, kWorst, &Safepoint::stopped_ns);
}

SafepointHistory::SafepointHistory(int64_t start_ns) : timeline_(start_ns, kMaxBuckets) {}

bool SafepointHistory::AddLine(int64_t time_ns, const std::string& text) {
  static const RE2 kOneLine(
      R"re(^Safepoint "([ -~]{1,80}?)",.* Reaching safepoint: (\d{1,15}) ns,.* Total: (\d{1,15}) ns)re");
  static const RE2 kEntering(R"(^Entering safepoint region: ([ -~]{1,80}))");
  // Seven decimals, after a point or a comma as the JVM's locale has it.
  static const RE2 kStopped(
      R"(^Total time .* stopped: (\d{1,6})[.,](\d{7}) seconds, Stopping threads took: (\d{1,6})[.,](\d{7}))");
  Safepoint safepoint{"", time_ns, 0, 0};
  int64_t stopped_fraction = 0;
  int64_t reach_fraction = 0;
  if (RE2::PartialMatch(text, kStopped, &safepoint.stopped_ns, &stopped_fraction,
                        &safepoint.reach_ns, &reach_fraction)) {
    safepoint.operation = entered_.empty() ? "[unknown]" : std::exchange(entered_, "");
    safepoint.stopped_ns = safepoint.stopped_ns * kSecondNs + stopped_fraction * 100;
    safepoint.reach_ns = safepoint.reach_ns * kSecondNs + reach_fraction * 100;
  } else if (!RE2::PartialMatch(text, kOneLine, &safepoint.operation, &safepoint.reach_ns,
                                &safepoint.stopped_ns)) {
    return RE2::PartialMatch(text, kEntering, &entered_) || text.starts_with("Leaving safepoint") ||
           text.starts_with("Application time");
  }
  Add(std::move(safepoint));
  return true;
}

void SafepointHistory::Add(Safepoint safepoint) {
  if (names_.size() < kMaxOperations) names_.insert(safepoint.operation);
  if (!names_.contains(safepoint.operation)) safepoint.operation = "[other]";
  Sums& sums = timeline_.At(safepoint.end_ns);
  Operation& operation = sums.operations[safepoint.operation];
  operation.stopped.Add(safepoint.stopped_ns);
  operation.reach.Add(safepoint.reach_ns);
  KeepLargest(sums.worst, std::move(safepoint), kWorst, &Safepoint::stopped_ns);
}

Interval SafepointHistory::Describe(Interval range, int64_t wall_offset_ns,
                                    v1::GetSafepointsResponse& reply) const {
  Sums all;
  for (const Sums& sums : timeline_.Overlapping(range)) all.Absorb(sums);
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
        safepoint.end_ns - safepoint.stopped_ns + wall_offset_ns);
    out.set_operation(safepoint.operation);
    out.set_stopped_ns(safepoint.stopped_ns);
    out.set_reach_ns(safepoint.reach_ns);
  }
  return timeline_.Covered(range);
}

}  // namespace jvmtap::daemon

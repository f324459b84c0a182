
#include <algorithm>

#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

absl::Status GetCounters(Jvm& jvm, const v1::GetCountersRequest& request,
                         v1::GetCountersResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> range = ToInterval(jvm, request.range());
  if (!range.ok()) return range.status();
  CounterReadings readings = jvm.counters.Read(*range, [&](const std::string& name) {
    return request.globs().empty() || MatchesAny(request.globs(), name);
  });
  // jvmtap's own counters need no perf data, but must be asked for by name then.
  if (!jvm.counters.perf_data().ok() && (request.globs().empty() || readings.counters.empty())) {
    return NoData(jvm, "counters", wire::v1::FEATURE_PERF_DATA, jvm.counters.perf_data().status());
  }
  if (readings.covered.until_ns == 0)
    return absl::OutOfRangeError("the range ends before the daemon's first reading of this JVM");
  *reply.mutable_jvm() = jvm.Describe();
  *reply.mutable_range() = ToRange(jvm, readings.covered);
  for (v1::Counter& counter : readings.counters) *reply.add_counters() = std::move(counter);
  AddMissing(jvm, {wire::v1::FEATURE_PERF_DATA, wire::v1::FEATURE_RUNTIME_REPORTS},
             *reply.mutable_missing());
  return absl::OkStatus();
}

}  // namespace

void AddCounterCalls(Registry& registry, Calls& calls) { AddJvmCall(registry, calls, GetCounters); }

}  // namespace jvmtap::daemon

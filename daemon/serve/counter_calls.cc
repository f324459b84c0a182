
#include <algorithm>

#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

// What the agent itself counts began later than the JVM if it was attached.
void CountFromAttach(const Jvm& jvm, Interval covered, v1::Counter& counter) {
  const int64_t since_ns = jvm.waits_since_ns.value_or(0);
  if (since_ns <= covered.since_ns || since_ns >= covered.until_ns || !counter.has_per_second() ||
      !(counter.name().starts_with("jvmtap.gc.") || counter.name().starts_with("jvmtap.locks.")))
    return;
  counter.set_per_second(static_cast<double>(counter.change()) * kSecondNs /
                         static_cast<double>(covered.until_ns - since_ns));
}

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
  for (v1::Counter& counter : readings.counters) {
    CountFromAttach(jvm, readings.covered, counter);
    *reply.add_counters() = std::move(counter);
  }
  AddMissing(jvm, {wire::v1::FEATURE_PERF_DATA, wire::v1::FEATURE_RUNTIME_REPORTS},
             *reply.mutable_missing());
  return absl::OkStatus();
}

}  // namespace

void AddCounterCalls(Registry& registry, Calls& calls) { AddJvmCall(registry, calls, GetCounters); }

}  // namespace jvmtap::daemon

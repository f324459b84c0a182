#include <algorithm>

#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

void DescribeTotals(const Jvm& jvm, const CounterReadings& readings, v1::SafepointTotals& totals) {
  const auto change = [&](const char* name) {
    const v1::Counter* counter = readings.Find(name);
    return counter != nullptr ? counter->change() : 0;
  };
  const int64_t length_ns = readings.covered.length_ns();
  *totals.mutable_range() = ToRange(jvm, readings.covered);
  totals.set_count(change("sun.rt.safepoints"));
  totals.set_reach_ns(change("sun.rt.safepointSyncTime"));
  // From JDK 13, safepointTime leaves out the time to reach the safepoint.
  totals.set_stopped_ns(change("sun.rt.safepointTime") +
                        (jvm.identity().java_major() >= 13 ? totals.reach_ns() : 0));
  // The JVM's own counter of application time moves only at safepoints.
  totals.set_application_ns(std::max<int64_t>(0, length_ns - totals.stopped_ns()));
  totals.set_stopped_share(
      std::min(1.0, static_cast<double>(totals.stopped_ns()) / static_cast<double>(length_ns)));
  for (const char* name : {"sun.rt.threadInterruptSignaled", "sun.rt.interruptedBeforeIO",
                           "sun.rt.interruptedDuringIO"}) {
    if (readings.Find(name) != nullptr) (*totals.mutable_interrupts())[name] = change(name);
  }
}

absl::Status GetSafepoints(Jvm& jvm, const v1::GetSafepointsRequest& request,
                           v1::GetSafepointsResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> range = ToInterval(jvm, request.range());
  if (!range.ok()) return range.status();
  const CounterReadings readings = jvm.counters.Read(
      *range, [](const std::string& name) { return name.starts_with("sun.rt."); });
  // A range in which no daemon ran has one reading, from before it.
  const bool has_totals =
      readings.Find("sun.rt.safepoints") != nullptr && readings.covered.length_ns() > 0;
  const bool has_log = jvm.Unavailable(wire::v1::FEATURE_GC_LOG).empty();
  if (!jvm.counters.perf_data().ok() && !has_log)
    return NoData(jvm, "safepoint data", wire::v1::FEATURE_PERF_DATA,
                  jvm.counters.perf_data().status());

  *reply.mutable_jvm() = jvm.Describe();
  if (has_totals) DescribeTotals(jvm, readings, *reply.mutable_totals());
  const Interval covered = jvm.safepoints.Describe(WithPauses(jvm, *range), jvm.ToWallNs(0), reply);
  if (has_log && covered.until_ns != 0) *reply.mutable_range() = ToRange(jvm, covered);
  if (const v1::Counter* bits = readings.Find("sun.rt.jvmCapabilities")) {
    if (bits->text().starts_with('1')) reply.add_capabilities("attach");
    if (bits->text().size() > 1 && bits->text()[1] == '1') reply.add_capabilities("all services");
  }
  AddMissing(jvm, {wire::v1::FEATURE_PERF_DATA, wire::v1::FEATURE_GC_LOG},
             *reply.mutable_missing());
  reply.set_log_gaps(jvm.log_gaps);
  return absl::OkStatus();
}

}  // namespace

void AddSafepointCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, GetSafepoints);
}

}  // namespace jvmtap::daemon

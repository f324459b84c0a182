#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxPauses = 10'000;
constexpr int64_t kLongestDetailSeconds = 86'400;

// Needs the JVM's mutex.
std::string CollectorName(const Jvm& jvm) {
  return jvm.counters.perf_data().ok() ? CollectorOf(*jvm.counters.perf_data()) : "";
}

absl::Status GetGc(Jvm& jvm, const v1::GetGcRequest& request, v1::GetGcResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> range = ToInterval(jvm, request.range());
  if (!range.ok()) return range.status();
  // What was recorded before the pauses were turned off stays readable.
  const bool has_earlier = jvm.gc.totals().pauses != 0 && range->since_ns < jvm.pauses_until_ns;
  if (!jvm.Unavailable(wire::v1::FEATURE_GC_LOG).empty() && !has_earlier) {
    for (const wire::v1::Feature needed :
         {wire::v1::FEATURE_GC_SNAPSHOTS, wire::v1::FEATURE_PERF_DATA}) {
      if (!jvm.Unavailable(needed).empty()) return NoData(jvm, "GC pauses", needed, {});
    }
  }
  const std::vector<v1::GcPause> pauses = jvm.gc.Pauses(
      WithPauses(jvm, *range), std::min(PageEnd(request) + 1, kMaxPauses), jvm.ToWallNs(0));
  const auto page = Page(pauses, request, reply);
  if (!page.ok()) return page.status();
  reply.mutable_pauses()->Assign(page->begin(), page->end());
  const Interval covered = jvm.gc.Describe(WithPauses(jvm, *range), reply);
  if (covered.until_ns != 0) *reply.mutable_range() = ToRange(jvm, covered);
  *reply.mutable_jvm() = jvm.Describe();
  reply.set_collector(CollectorName(jvm));
  AddMissing(jvm, {wire::v1::FEATURE_GC_LOG}, *reply.mutable_missing());
  reply.set_log_gaps(jvm.log_gaps);
  reply.set_unknown_log_lines(jvm.unknown_log_lines);
  return absl::OkStatus();
}

absl::Status SetGcDetail(Jvm& jvm, const v1::SetGcDetailRequest& request,
                         v1::SetGcDetailResponse& /*reply*/) {
  const int64_t seconds = request.duration().seconds();
  if (seconds < 0 || seconds > kLongestDetailSeconds)
    return absl::InvalidArgumentError("the duration must be from zero to a day");
  {
    const absl::MutexLock lock(&jvm.mutex);
    if (!jvm.Unavailable(wire::v1::FEATURE_GC_LOG).empty())
      return NoData(jvm, "GC log", wire::v1::FEATURE_GC_LOG, {});
    if (const std::string collector = CollectorName(jvm); !collector.empty() && collector != "G1") {
      return absl::FailedPreconditionError(
          "only G1 reports each worker's times, and this JVM uses " + collector);
    }
  }
  return jvm.Command(wire::v1::COMMAND_DETAIL_GC,
                     seconds + (request.duration().nanos() > 0 ? 1 : 0));
}

}  // namespace

void AddGcCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, GetGc);
  AddJvmCall(registry, calls, SetGcDetail);
}

}  // namespace jvmtap::daemon

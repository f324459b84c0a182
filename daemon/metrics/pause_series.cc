#include "daemon/metrics/pause_series.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "jvmtap/v1/safepoints.pb.h"

namespace jvmtap::daemon {

int64_t PauseSeries::Rising(const std::string& key, int64_t total) {
  Rise& rise = rises_[key];
  return rise.risen += std::max<int64_t>(0, total - std::exchange(rise.total, total));
}

Histogram PauseSeries::Rising(const std::string& key, Histogram totals) {
  totals.total_ns = Rising(key, totals.total_ns);
  for (int bin = 0; double& count : totals.counts)
    count = static_cast<double>(Rising(absl::StrCat(key, bin++), std::llround(count)));
  return totals;
}

void PauseSeries::AddEvacuation(const v1::Evacuation& evacuation, bool is_g1, JvmSeries& series) {
  if (evacuation.has_promoted_bytes()) {
    series.Add({"jvmtap_gc_promoted_bytes_total", "counter", "Moved to the old generation."},
               Rising("promoted", evacuation.promoted_bytes()));
  }
  if (evacuation.has_tenuring_threshold()) {
    series.Add({"jvmtap_gc_tenuring_threshold", "gauge", "The age at which objects are promoted."},
               evacuation.tenuring_threshold());
  }
  if (!is_g1) return;
  series.Add({"jvmtap_gc_evacuation_failures_total", "counter",
              "G1 pauses that found no room for some live objects."},
             Rising("failures", evacuation.failures()));
  if (evacuation.has_humongous_regions_allocated()) {
    series.Add(
        {"jvmtap_gc_humongous_regions_total", "counter", "G1 regions that humongous objects took."},
        Rising("humongous", evacuation.humongous_regions_allocated()));
  }
  if (!evacuation.has_to_survivor() && !evacuation.has_to_old()) return;
  for (const auto& [space, copying] :
       {std::pair("survivor", &evacuation.to_survivor()), std::pair("old", &evacuation.to_old())}) {
    series.Add(
        {"jvmtap_gc_copied_bytes_total", "counter", "Live objects that G1 copied, by destination."},
        Rising(absl::StrCat("copied", space), copying->copied_bytes()), Label("space", space));
    series.Add(
        {"jvmtap_gc_wasted_bytes_total", "counter", "Space that G1's copying left unused."},
        Rising(absl::StrCat("wasted", space), copying->waste_bytes() + copying->undo_waste_bytes()),
        Label("space", space));
  }
}

void PauseSeries::Groups::Note(const std::string& labels, const v1::Durations& durations) {
  const TopCounters::Amount before =
      std::exchange(seen[labels], {durations.total_ns(), durations.count()});
  increases[labels] += {std::max<int64_t>(0, durations.total_ns() - before.ns),
                        std::max<int64_t>(0, durations.count() - before.count)};
}

void PauseSeries::Groups::Add(const Family& family, size_t room, int64_t now_ns,
                              JvmSeries& series) {
  if (!available) return;
  counters.Add(std::exchange(increases, {}), {}, std::max<size_t>(1, room / 2) - 1, now_ns);
  for (const auto& [labels, amount] : counters.Shown())
    series.AddSummary(family, static_cast<double>(amount.count), Seconds(amount.ns), labels);
}

void PauseSeries::AddSafepoints(const Calls& calls, const v1::Jvm& jvm, JvmSeries& series) {
  v1::GetSafepointsRequest request;
  request.set_jvm(jvm.id());
  const auto reply = calls.Call<v1::GetSafepointsResponse>(request);
  if (reply.ok() && reply->has_totals()) {
    series.Add({"jvmtap_safepoints_total", "counter", "Times that the JVM stopped all threads."},
               Rising("safepoints", reply->totals().count()));
    series.Add({"jvmtap_safepoint_stopped_seconds_total", "counter",
                "Time that threads were stopped, with the time to reach the safepoints."},
               Seconds(Rising("stopped", reply->totals().stopped_ns())));
    series.Add(
        {"jvmtap_safepoint_reach_seconds_total", "counter", "Time until all threads had stopped."},
        Seconds(Rising("reach", reply->totals().reach_ns())));
  }
  operations_.available = reply.ok() && reply->has_range();
  if (!operations_.available) return;
  Histogram all;
  for (const v1::SafepointOperation& operation : reply->operations()) {
    all.Add(operation.stopped().histogram(), operation.stopped().total_ns());
    operations_.Note(Label("operation", operation.name()), operation.stopped());
  }
  series.AddHistogram({"jvmtap_safepoint_pause_seconds", "histogram", "Safepoints by length."},
                      Rising("operations", all));
}

void PauseSeries::AddGc(const Calls& calls, const v1::Jvm& jvm, JvmSeries& series) {
  v1::GetGcRequest request;
  request.set_jvm(jvm.id());
  request.set_page_size(1);
  const auto reply = calls.Call<v1::GetGcResponse>(request);
  // Pauses that have ceased to be recorded have no series, rather than a flat one.
  causes_.available = reply.ok() && (reply->missing().empty() ||
                                     reply->range().until() >= jvm.start_time() + jvm.uptime());
  if (!causes_.available) return;
  for (const v1::GcPauseGroup& group : reply->groups())
    causes_.Note(Label("kind", group.kind()) + Label("cause", group.cause()), group.durations());
  series.AddHistogram(
      {"jvmtap_gc_pause_seconds", "histogram", "The collector's pauses by length."},
      Rising("pauses", Histogram(reply->total().histogram(), reply->total().total_ns())));
  series.Add({"jvmtap_gc_log_gaps_total", "counter", "Places where some pauses were lost."},
             Rising("gaps", static_cast<int64_t>(reply->log_gaps())));
  if (reply->collector() == "ZGC" && reply->missing().empty()) {
    series.AddSummary({"jvmtap_gc_allocation_stall_seconds", "summary",
                       "Waits of threads for ZGC to free memory."},
                      static_cast<double>(Rising("stalls", reply->allocation_stalls().count())),
                      Seconds(Rising("stalled", reply->allocation_stalls().total_ns())), "");
  }
  AddEvacuation(reply->evacuation(), reply->collector() == "G1", series);
}

void PauseSeries::AddTotals(const Calls& calls, const v1::Jvm& jvm, JvmSeries& series) {
  AddSafepoints(calls, jvm, series);
  AddGc(calls, jvm, series);
}

void PauseSeries::AddDetail(size_t room, int64_t now_ns, JvmSeries& series) {
  operations_.Add({"jvmtap_safepoint_operation_seconds", "summary", "Safepoints by VM operation."},
                  room / 2, now_ns, series);
  causes_.Add({"jvmtap_gc_cause_seconds", "summary", "The collector's pauses by kind and cause."},
              room / 2, now_ns, series);
}

}  // namespace jvmtap::daemon

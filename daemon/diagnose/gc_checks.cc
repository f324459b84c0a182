// The collector's overhead, and its causes. A cause ranks just above the overhead that it brings.
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "daemon/diagnose/examination.h"
#include "proto/units.h"

namespace jvmtap::daemon {
namespace {

double PausedShare(const v1::GetGcResponse& gc) {
  return ShareOf(static_cast<double>(gc.total().total_ns()), gc.range());
}

// The reply's rate is of the time between pauses.
double AllocatedPerSecond(const v1::GetGcResponse& gc) {
  return gc.allocated_bytes_per_second() * std::max(0.0, 1 - PausedShare(gc));
}

std::string PausedCost(const v1::GetGcResponse& gc) {
  return absl::StrCat("paused for ", units::Duration(gc.total().total_ns()), ", ",
                      units::Percent(PausedShare(gc)), " of the time");
}

std::string GroupText(const v1::GcPauseGroup& group) {
  return absl::StrCat(units::Count(group.durations().count()), " ", group.kind(), " pauses",
                      group.cause().empty() ? "" : " for ", group.cause(), " took ",
                      units::Duration(group.durations().total_ns()), ", the longest ",
                      units::Duration(group.durations().max_ns()));
}

// The least that the latest collections left.
std::optional<int64_t> HeapAfterCollections(const v1::GetGcResponse& gc) {
  std::optional<int64_t> least;
  for (const v1::GcPause& pause : gc.pauses()) {
    if (pause.has_heap_after_bytes())
      least = std::min(pause.heap_after_bytes(), least.value_or(INT64_MAX));
  }
  return least;
}

void CheckOverhead(Examination& jvm, const v1::GetGcResponse& gc) {
  if (PausedShare(gc) < 0.1 || gc.total().total_ns() < 1'000'000'000) return;
  const std::optional<int64_t> left = HeapAfterCollections(gc);
  const std::optional<int64_t> most = jvm.Number("jvmtap.heap.max_bytes");
  const bool is_full = left && most && *left > *most / 10 * 7;
  v1::Finding& finding =
      jvm.Add(v1::FINDING_KIND_GC_OVERHEAD, PausedShare(gc),
              "the collector takes too much of the time", PausedCost(gc),
              gc.groups(0).cause() == "System.gc()"
                  ? "find what calls System.gc(), or add -XX:+ExplicitGCInvokesConcurrent"
              : is_full ? "live data nearly fills the heap: raise -Xmx, or keep less"
                        : "allocate less, or give the young generation more room",
              "gc");
  finding.add_evidence(GroupText(gc.groups(0)));
  if (left && most)
    finding.add_evidence(absl::StrCat("the latest collections left ", units::Bytes(*left), " of ",
                                      units::Bytes(*most)));
  if (gc.has_allocated_bytes_per_second())
    finding.add_evidence("between pauses it allocates " +
                         units::Bytes(std::llround(gc.allocated_bytes_per_second())) + "/s");
}

void CheckPromotion(Examination& jvm, const v1::GetGcResponse& gc) {
  const std::optional<int64_t> most = jvm.Number("jvmtap.heap.committed_bytes");
  if (!gc.has_promoted_bytes_per_second() || !gc.has_allocated_bytes_per_second() || !most) return;
  const double promoted_share =
      gc.promoted_bytes_per_second() / std::max(1.0, AllocatedPerSecond(gc));
  // More than the heap can hold, so it was not a cache that filled up.
  if (promoted_share < 0.15 || gc.promoted_bytes_per_second() < 1 << 20 ||
      gc.evacuation().promoted_bytes() < *most || jvm.Found(v1::FINDING_KIND_HEAP_GROWTH))
    return;
  v1::Finding& finding =
      jvm.Add(v1::FINDING_KIND_PREMATURE_PROMOTION, PausedShare(gc) + 0.05,
              "objects are promoted and then die in the old generation", PausedCost(gc),
              "enlarge the young generation or its survivor spaces, so that they die there", "gc");
  finding.add_evidence(
      absl::StrCat(units::Bytes(std::llround(gc.promoted_bytes_per_second())), "/s are promoted, ",
                   units::Percent(std::min(1.0, promoted_share)), " of what is allocated"));
  finding.add_evidence(absl::StrCat(units::Bytes(gc.evacuation().promoted_bytes()),
                                    " went into a heap of ", units::Bytes(*most)));
  if (gc.evacuation().has_tenuring_threshold())
    finding.add_evidence(
        absl::StrCat("the tenuring threshold is ", gc.evacuation().tenuring_threshold()));
}

void CheckEvacuation(Examination& jvm, const v1::GetGcResponse& gc) {
  const int64_t failures = gc.evacuation().failures();
  // One in a week of pauses is no diagnosis.
  if (failures == 0 || failures * 1000 < gc.total().count()) return;
  v1::Finding& finding =
      jvm.Add(v1::FINDING_KIND_EVACUATION_FAILURE, PausedShare(gc) + 0.1,
              "G1 found no room for live objects", PausedCost(gc),
              "raise -Xmx or -XX:G1ReservePercent, or have marking start earlier", "gc");
  finding.add_evidence(absl::StrCat(units::Count(failures), " of ",
                                    units::Count(gc.total().count()),
                                    " pauses had an evacuation failure"));
  for (const v1::GcPauseGroup& group : gc.groups()) {
    if (group.kind() == "Full") finding.add_evidence(GroupText(group));
  }
}

void CheckHumongous(Examination& jvm, const v1::GetGcResponse& gc) {
  int64_t young = 0;
  int64_t humongous = 0;
  for (const v1::GcPauseGroup& group : gc.groups()) {
    if (!group.kind().starts_with("Young")) continue;
    young += group.durations().count();
    if (group.cause() == "G1 Humongous Allocation") humongous += group.durations().count();
  }
  if (humongous < 10 || humongous * 4 < young ||
      ShareOf(static_cast<double>(humongous) * 1e9, gc.range()) < 0.02)
    return;
  v1::Finding& finding = jvm.Add(
      v1::FINDING_KIND_HUMONGOUS_CHURN, PausedShare(gc) + 0.08,
      "humongous objects keep starting collections", PausedCost(gc),
      "reuse or split the large arrays, or raise -XX:G1HeapRegionSize to over twice their size",
      "gc");
  finding.add_evidence(absl::StrCat(units::Count(humongous), " of ", units::Count(young),
                                    " young pauses were for a humongous allocation"));
  if (gc.evacuation().has_humongous_regions_allocated())
    finding.add_evidence(units::Count(gc.evacuation().humongous_regions_allocated()) +
                         " regions went to humongous objects");
}

// By the time that workers wait for each other, since the busy one may differ from pause to pause.
void CheckWorkers(Examination& jvm, const v1::GetGcResponse& gc) {
  const auto& workers = gc.evacuation().workers();
  if (workers.empty())
    return jvm.NotChecked("balance of GC workers",
                          "it needs jvmtap gc --detail DURATION, and JDK 11");
  int64_t idle_ns = 0;
  int64_t all_ns = 0;
  for (const v1::GcWorker& worker : workers) {
    idle_ns += worker.termination_ns() / workers.size();
    all_ns += (worker.root_scan_ns() + worker.remembered_set_ns() + worker.copy_ns() +
               worker.termination_ns()) /
              workers.size();
  }
  if (idle_ns < 500'000'000 || idle_ns * 10 < all_ns * 3) return;
  jvm.Add(v1::FINDING_KIND_UNBALANCED_WORKERS, PausedShare(gc) + 0.07,
          "GC workers wait for each other",
          absl::StrCat(units::Duration(idle_ns), " of pauses would go if the work were even"),
          "look for very deep stacks and long linked lists, which one worker must follow alone; "
          "and keep "
          "-XX:ParallelGCThreads within the cores that the JVM gets",
          "gc")
      .add_evidence(
          absl::StrCat("the ", workers.size(), " workers spent ",
                       units::Percent(static_cast<double>(idle_ns) / static_cast<double>(all_ns)),
                       " of their time in termination"));
}

void CheckStalls(Examination& jvm, const v1::GetGcResponse& gc) {
  const v1::Durations& stalls = gc.allocation_stalls();
  const double threads = ShareOf(static_cast<double>(stalls.total_ns()), gc.range());
  if (threads < 0.1 || stalls.total_ns() < 1'000'000'000) return;
  jvm.Add(v1::FINDING_KIND_ALLOCATION_STALLS, 0.9 * threads / (threads + 0.5),
          "threads wait for the collector to free memory",
          absl::StrFormat("%s of waiting: %.1f threads on average",
                          units::Duration(stalls.total_ns()), threads),
          "the collector cannot keep up: raise -Xmx or -XX:ConcGCThreads, or allocate less", "gc")
      .add_evidence(absl::StrCat(units::Count(stalls.count()), " allocation stalls, the longest ",
                                 units::Duration(stalls.max_ns())));
}

}  // namespace

void CheckCollector(Examination& jvm) {
  if (!jvm.gc.ok()) return jvm.NotChecked("the collector", jvm.gc.status().message());
  const v1::GetGcResponse& gc = *jvm.gc;
  if (!jvm.Covers("pauses and safepoints", gc.range())) return;
  if (gc.log_gaps() > 0)
    jvm.NotChecked("some pauses",
                   absl::StrCat("gaps in their record since the JVM started: ", gc.log_gaps()));
  if (!gc.missing().empty())
    jvm.NotChecked("what only the collector's log tells", gc.missing(0).unavailable());
  CheckOverhead(jvm, gc);
  CheckPromotion(jvm, gc);
  CheckStalls(jvm, gc);
  if (gc.collector() == "Shenandoah")
    jvm.NotChecked("Shenandoah's pacing of allocation", "only its pauses are measured");
  if (gc.collector() != "G1") return;
  CheckEvacuation(jvm, gc);
  CheckHumongous(jvm, gc);
  CheckWorkers(jvm, gc);
}

}  // namespace jvmtap::daemon

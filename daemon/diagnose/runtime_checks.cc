// Safepoints, a frozen process, CPU throttling and the code cache.
#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "daemon/diagnose/examination.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "proto/conventions.h"
#include "proto/units.h"

namespace jvmtap::daemon {
namespace {

void CheckSafepoints(Examination& jvm) {
  static const RE2 kOfCollector(R"((?i).*(gc|collect).*|G1.*|CMS.*|[XZ][A-Z].*|Shenandoah.*)");
  const auto found = jvm.Ask<v1::GetSafepointsResponse>(v1::GetSafepointsRequest());
  if (!found.ok()) return jvm.NotChecked("safepoints", found.status().message());
  if (found->has_totals())
    jvm.reply.mutable_vitals()->set_stopped_share(found->totals().stopped_share());
  const v1::TimeRange& range = found->has_range() ? found->range() : found->totals().range();

  // What is not the collector's own work.
  int64_t reach_ns = found->has_range() ? 0 : found->totals().reach_ns();
  int64_t other_ns = 0;
  const v1::SafepointOperation* worst = nullptr;
  int64_t worst_ns = 0;
  for (const v1::SafepointOperation& operation : found->operations()) {
    if (!found->has_range()) break;
    const int64_t own_ns = RE2::FullMatch(operation.name(), kOfCollector)
                               ? 0
                               : operation.stopped().total_ns() - operation.reach().total_ns();
    reach_ns += operation.reach().total_ns();
    other_ns += own_ns;
    if (own_ns + operation.reach().total_ns() <= worst_ns) continue;
    worst = &operation;
    worst_ns = own_ns + operation.reach().total_ns();
  }
  const double share = ShareOf(static_cast<double>(reach_ns + other_ns), range);
  if (share < 0.05 || reach_ns + other_ns < 1'000'000'000) return;
  const bool is_reach = reach_ns > other_ns;
  v1::Finding& finding = jvm.Add(
      v1::FINDING_KIND_SLOW_SAFEPOINTS, share,
      is_reach ? "threads are slow to reach safepoints"
               : "safepoints other than the collector's stop the JVM",
      absl::StrCat("stopped for ", units::Duration(reach_ns + other_ns), ", ",
                   units::Percent(share), " of the time"),
      is_reach ? "look for long counted loops (-XX:+UseCountedLoopSafepoints), large array copies, "
                 "swapping or too few cores; -XX:+SafepointTimeout names the thread"
               : "find what asks for this operation so often, such as a monitor that dumps threads",
      "safepoints");
  finding.add_evidence(absl::StrCat(units::Duration(reach_ns), " went on reaching safepoints"));
  if (worst == nullptr) return;
  finding.add_evidence(
      absl::StrCat(units::Count(worst->stopped().count()), " for ", worst->name(),
                   " stopped it for ", units::Duration(worst->stopped().total_ns()),
                   "; the slowest took ", units::Duration(worst->reach().max_ns()), " to reach"));
}

// Like throttling, it goes before the waits and pauses that it stretches.
void CheckFreezes(Examination& jvm) {
  using google::protobuf::util::TimeUtil;
  constexpr char kAdvice[] =
      "look for SIGSTOP, a debugger, a paused container or virtual machine, or heavy swapping";
  const v1::Jvm& about = jvm.reply.jvm();
  const auto last = about.start_time() + about.uptime();
  const auto text_of = [](const google::protobuf::Timestamp& time) {
    return TimeUtil::ToString(TimeUtil::SecondsToTimestamp(time.seconds()));
  };
  if (about.state() == v1::JVM_STATE_SILENT && jvm.reply.range().until() == last) {
    jvm.Add(v1::FINDING_KIND_FROZEN, 0.99, "the process does not run",
            "nothing has come from it since " + text_of(last), kAdvice, "status");
    return;
  }
  if (!jvm.counters.ok() || !jvm.counters->has_range()) return;
  const v1::TimeRange& covered = jvm.counters->range();
  const double share =
      std::min(1.0, jvm.Rate(std::string("jvmtap.") + kFrozenGauge).value_or(0) / 1e9);
  const auto frozen_ns = std::llround(share * static_cast<double>(TimeUtil::DurationToNanoseconds(
                                                  covered.until() - covered.since())));
  if (share < 0.02 || frozen_ns < 2'000'000'000) return;
  jvm.Add(v1::FINDING_KIND_FROZEN, 0.3 + share, "the whole process did not run for a while",
          absl::StrCat("frozen for ", units::Duration(frozen_ns), ", ", units::Percent(share),
                       " of the time"),
          kAdvice, "counters --match 'jvmtap.process.*'")
      .add_evidence("the agent's own threads overslept, which no pause of the JVM's can cause");
}

void CheckThrottling(Examination& jvm) {
  if (!jvm.Number("jvmtap.process.user_cpu_ns"))
    return jvm.NotChecked("CPU throttling", "it needs the agent");
  const std::optional<int64_t> quota_ns = jvm.Number("jvmtap.cgroup.cpu.quota_ns");
  const std::optional<int64_t> period_ns = jvm.Number("jvmtap.cgroup.cpu.period_ns");
  if (!quota_ns || !period_ns || *period_ns <= 0) return;
  // The cgroup's counters are older than the JVM, so they need a reading at the start of the range.
  const std::vector<double> rates =
      jvm.SeriesOf("jvmtap.cgroup.cpu.throttled_periods", 40, jvm.range());
  // Old history is coarse, so that minutes of it may have no more readings than seconds did.
  const bool is_short = (jvm.reply.range().until() - jvm.reply.range().since()).seconds() < 60;
  const std::optional<double> rate = rates.size() >= 5 ? std::reduce(rates.begin(), rates.end()) /
                                                             static_cast<double>(rates.size())
                                     : is_short ? std::nullopt
                                                : jvm.Rate("jvmtap.cgroup.cpu.throttled_periods");
  if (!rate) return jvm.NotChecked("CPU throttling", "the range has too few readings");
  const double share = std::min(1.0, *rate * static_cast<double>(*period_ns) / 1e9);
  if (share < 0.25) return;
  // It stretches every pause and every hold of a lock, so it goes before them.
  jvm.Add(v1::FINDING_KIND_CPU_THROTTLING, 0.2 + 0.7 * share,
          "the container's CPU limit throttles the JVM",
          absl::StrCat("it was stopped in ", units::Percent(share), " of the scheduler's periods"),
          "raise or remove the CPU limit, or find what uses the CPU with a profiler",
          "counters --match 'jvmtap.cgroup.cpu.*'")
      .add_evidence(absl::StrCat("the limit is ", units::Duration(*quota_ns), " of CPU in every ",
                                 units::Duration(*period_ns)));
}

void CheckCodeCache(Examination& jvm) {
  const std::optional<int64_t> used = jvm.Number("jvmtap.pools.code_cache.used_bytes");
  const std::optional<int64_t> most = jvm.Number("jvmtap.pools.code_cache.max_bytes");
  if (!used || !most) return jvm.NotChecked("the code cache", "it needs the agent and JDK 11");
  const bool is_stopped = jvm.Number("jvmtap.pools.code_cache.stops_compiler") == 1;
  if (!is_stopped && jvm.Rate("jvmtap.pools.code_cache.times_full").value_or(0) == 0 &&
      *used < *most / 100 * 95)
    return;
  v1::Finding& finding =
      jvm.Add(v1::FINDING_KIND_CODE_CACHE_FULL, is_stopped ? 0.6 : 0.4, "the code cache is full",
              is_stopped ? "the compiler is off, so new code stays interpreted"
                         : "compiled code is thrown away and compiled again",
              "raise -XX:ReservedCodeCacheSize", "counters --match 'jvmtap.pools.code_*'");
  finding.add_evidence(
      absl::StrCat(units::Bytes(*used), " of ", units::Bytes(*most), " are in use"));
  finding.add_evidence(absl::StrCat("times that it has filled up: ",
                                    jvm.Number("jvmtap.pools.code_cache.times_full").value_or(0)));
}

}  // namespace

void CheckRuntime(Examination& jvm) {
  CheckSafepoints(jvm);
  CheckFreezes(jvm);
  CheckThrottling(jvm);
  CheckCodeCache(jvm);
  v1::Vitals& vitals = *jvm.reply.mutable_vitals();
  if (const auto user = jvm.Rate("jvmtap.process.user_cpu_ns"))
    vitals.set_cpu_cores((*user + jvm.Rate("jvmtap.process.system_cpu_ns").value_or(0)) / 1e9);
  if (const auto bytes = jvm.Number("jvmtap.heap.used_bytes")) vitals.set_heap_used_bytes(*bytes);
  if (const auto bytes = jvm.Number("jvmtap.heap.max_bytes")) vitals.set_heap_max_bytes(*bytes);
  if (const auto count = jvm.Number("java.threads.live")) vitals.set_threads(*count);
}

}  // namespace jvmtap::daemon

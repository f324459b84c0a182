#include "daemon/metrics/scraper.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "daemon/metrics/counter_series.h"
#include "daemon/metrics/lock_series.h"
#include "daemon/metrics/pause_series.h"
#include "jvmtap/v1/diagnose.pb.h"
#include "jvmtap/v1/memory.pb.h"
#include "proto/conventions.h"

namespace jvmtap::daemon {
namespace {

using google::protobuf::util::TimeUtil;

// Long enough for an alert to notice how a JVM ended.
constexpr int64_t kEndedShownSeconds = 300;
constexpr int64_t kDiagnosedSeconds = 300;
// An assessment is renewed between scrapes at the first of these ages, and within one at the
// second.
constexpr int64_t kDueSeconds = 45;
constexpr int64_t kTooOldSeconds = 75;

// "FINDING_KIND_HOT_LOCK" as "hot_lock".
std::string LabelValueOf(const std::string& enum_name, absl::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(enum_name, prefix));
}

bool HasEnded(const v1::Jvm& jvm) {
  return jvm.state() == v1::JVM_STATE_EXITED || jvm.state() == v1::JVM_STATE_VANISHED;
}

v1::TimeRange LastSeconds(const v1::Jvm& jvm, int64_t seconds) {
  v1::TimeRange range;
  *range.mutable_since() = jvm.start_time() + jvm.uptime() - TimeUtil::SecondsToDuration(seconds);
  return range;
}

template <typename Reply, typename Request>
absl::StatusOr<Reply> Ask(const Calls& calls, const v1::Jvm& jvm, Request request) {
  request.set_jvm(jvm.id());
  return calls.Call<Reply>(request);
}

void AddState(const v1::Jvm& jvm, JvmSeries& series) {
  series.Add(
      {"jvmtap_jvm_info", "gauge", "Always 1. A JVM without an agent has no agent_version."}, 1,
      Label("pid", std::to_string(jvm.pid())) + Label("java", std::to_string(jvm.java_major())) +
          Label("agent_version", jvm.agent_version()));
  for (int state = v1::JvmState_MIN + 1; state <= v1::JvmState_MAX; ++state) {
    if (state == v1::JVM_STATE_RECORDED) continue;
    series.Add({"jvmtap_jvm_state", "gauge", "1 for the state that the JVM is in."},
               jvm.state() == state ? 1 : 0,
               Label("state", LabelValueOf(v1::JvmState_Name(state), "JVM_STATE_")));
  }
  series.Add({"jvmtap_data_age_seconds", "gauge", "How old the newest data is."},
             Seconds(TimeUtil::DurationToNanoseconds(jvm.data_age())));
}

void AddLoss(const v1::GetStatusResponse& status, JvmSeries& series) {
  const v1::EventAccount& events = status.events();
  series.Add(
      {"jvmtap_events_observed_total", "counter", "Monitor entries and parks that the agent saw."},
      events.observed());
  for (const auto& [reason, count] : {std::pair("no_buffer", events.dropped_no_buffer()),
                                      std::pair("no_slot", events.dropped_no_slot()),
                                      std::pair("in_transit", events.dropped_in_transit())}) {
    series.Add({"jvmtap_events_dropped_total", "counter", "Those that were lost."}, count,
               Label("reason", reason));
  }
}

void AddDeadlocks(const v1::ListDeadlocksResponse& reply, bool standard_names, JvmSeries& series) {
  series.Add({"jvmtap_deadlocks", "gauge", "Cycles of threads that wait for each other."},
             reply.deadlocks_size());
  if (!standard_names) return;
  int threads = 0;
  int on_monitors = 0;
  for (const v1::Deadlock& deadlock : reply.deadlocks()) {
    const bool only_monitors = std::ranges::all_of(
        deadlock.links(),
        [](const v1::DeadlockLink& link) { return link.lock().kind() == v1::LOCK_KIND_MONITOR; });
    threads += deadlock.links_size();
    on_monitors += only_monitors ? deadlock.links_size() : 0;
  }
  series.Add({"jvm_threads_deadlocked", "gauge", "Threads in deadlocks."}, threads);
  series.Add({"jvm_threads_deadlocked_monitor", "gauge", "Threads in deadlocks of monitors alone."},
             on_monitors);
}

void AddFindings(const v1::DiagnoseResponse& diagnosis, JvmSeries& series) {
  series.Add(
      {"jvmtap_findings", "gauge", "How many things diagnose finds in the last five minutes."},
      diagnosis.findings_size());
  std::map<v1::FindingKind, double> worst;
  for (const v1::Finding& finding : diagnosis.findings())
    worst[finding.kind()] = std::max(worst[finding.kind()], finding.severity());
  for (const auto& [kind, severity] : worst) {
    series.Add({"jvmtap_finding_severity", "gauge", "From 0 to 1, for each kind that it finds."},
               severity, Label("kind", LabelValueOf(v1::FindingKind_Name(kind), "FINDING_KIND_")));
  }
}

// A healthy heap heads for its limit too, until its first old collection. That is nothing to alert
// on.
bool IsUpToTheCollector(const v1::GetMemoryResponse& memory) {
  const auto heap =
      std::ranges::find(memory.growth(), v1::MEMORY_USE_JAVA_HEAP, &v1::MemoryGrowth::use);
  return memory.limit() == v1::MEMORY_LIMIT_JAVA_HEAP && heap != memory.growth().end() &&
         heap->may_be_garbage();
}

void AddResidentMemory(const v1::GetMemoryResponse& reply, JvmSeries& series) {
  for (const v1::ResidentRow& row : reply.resident().rows()) {
    series.Add({"jvmtap_resident_bytes", "gauge", "Resident memory. The categories add up to RSS."},
               row.resident_bytes(),
               Label("category", LabelValueOf(v1::MemoryUse_Name(row.use()), "MEMORY_USE_")));
  }
}

void AddNativeMemory(const v1::MemorySummary& summary, JvmSeries& series) {
  const auto add = [&](const std::string& name, const v1::MemoryCategory& category) {
    series.Add({"jvm_native_memory_committed_bytes", "gauge", "Committed, by NMT category."},
               category.committed_bytes(), Label("pool", name));
    series.Add({"jvm_native_memory_reserved_bytes", "gauge", "Reserved, by NMT category."},
               category.reserved_bytes(), Label("pool", name));
  };
  add("Total", summary.total());
  for (const v1::MemoryCategory& category : summary.categories()) add(category.name(), category);
}

void AddDaemon(const DaemonCondition& daemon, Exposition& out) {
  out.Add({"jvmtap_build_info", "gauge", "The daemon's release."}, "", Label("version", kVersion),
          "", 1);
  out.Add({"jvmtap_daemon_resident_bytes", "gauge", "The daemon's own resident memory."}, "", "",
          "", static_cast<double>(daemon.resident_bytes));
  if (daemon.max_memory_bytes != 0) {
    out.Add({"jvmtap_daemon_max_memory_bytes", "gauge", "Its --max-memory."}, "", "", "",
            static_cast<double>(daemon.max_memory_bytes));
  }
  out.Add(
      {"jvmtap_daemon_faults", "gauge", "Parts of the daemon that do not work; /healthz says why."},
      "", "", "", static_cast<double>(daemon.faults.size()));
}

}  // namespace

class Scraper::JvmScraper {
 public:
  // Series come in the order of their importance, since the last are the first to be left out.
  void Add(const Calls& calls, const v1::Jvm& jvm, bool standard_names, int64_t now_ns,
           JvmSeries& series) {
    if (const auto deadlocks =
            Ask<v1::ListDeadlocksResponse>(calls, jvm, v1::ListDeadlocksRequest());
        deadlocks.ok()) {
      AddDeadlocks(*deadlocks, standard_names, series);
    }
    if (const auto status = Ask<v1::GetStatusResponse>(calls, jvm, v1::GetStatusRequest());
        status.ok() && !jvm.agent_version().empty()) {
      AddLoss(*status, series);
    }
    about_ = jvm;
    AssessIfOlder(calls, std::clamp<int64_t>(jvm.uptime().seconds() / 2, 2, kTooOldSeconds));
    if (diagnosis_.ok()) AddFindings(*diagnosis_, series);
    series.Add({"jvmtap_memory_time_left_seconds", "gauge",
                "While memory grows: the time until it reaches a limit."},
               seconds_left_);
    const auto counters = Ask<v1::GetCountersResponse>(calls, jvm, CounterValues::Request());
    if (counters.ok()) AddOwnCounterSeries(CounterValues(*counters), series);
    // With so short a range, no trend is worked out.
    v1::GetMemoryRequest newest;
    *newest.mutable_range() = LastSeconds(jvm, 0);
    const auto memory = Ask<v1::GetMemoryResponse>(calls, jvm, newest);
    if (memory.ok()) AddResidentMemory(*memory, series);
    locks_.AddTotals(calls, jvm, now_ns, series);
    pauses_.AddTotals(calls, jvm, series);
    if (standard_names && counters.ok()) AddStandardSeries(CounterValues(*counters), series);
    if (standard_names && memory.ok() && memory->has_summary() && memory->stale().empty())
      AddNativeMemory(memory->summary(), series);
    // Each has a fixed share, or one's new series would push out the other's.
    const size_t room = series.room();
    locks_.AddDetail(room - room / 3, now_ns, series);
    pauses_.AddDetail(room / 3, now_ns, series);
  }

  void Prepare(const Calls& calls) {
    AssessIfOlder(calls, std::clamp<int64_t>(about_.uptime().seconds() / 10, 1, kDueSeconds));
  }

 private:
  // That takes longer than all the rest, and its results change slowly.
  void AssessIfOlder(const Calls& calls, int64_t seconds) {
    if (assessed_at_uptime_ && about_.uptime().seconds() < *assessed_at_uptime_ + seconds) return;
    assessed_at_uptime_ = about_.uptime().seconds();
    v1::DiagnoseRequest request;
    *request.mutable_range() = LastSeconds(about_, kDiagnosedSeconds);
    diagnosis_ = Ask<v1::DiagnoseResponse>(calls, about_, request);
    const auto memory = Ask<v1::GetMemoryResponse>(calls, about_, v1::GetMemoryRequest());
    seconds_left_.reset();
    if (memory.ok() && memory->has_time_left() && !IsUpToTheCollector(*memory))
      seconds_left_ = memory->time_left().seconds();
  }

  // As of the last scrape.
  v1::Jvm about_;
  std::optional<int64_t> assessed_at_uptime_;
  absl::StatusOr<v1::DiagnoseResponse> diagnosis_;
  std::optional<double> seconds_left_;
  LockSeries locks_;
  PauseSeries pauses_;
};

Scraper::Scraper(const Calls& calls, MetricOptions options) : calls_(calls), options_(options) {}
Scraper::~Scraper() = default;

void Scraper::Prepare() {
  for (const auto& [id, scraper] : jvms_) {
    if (scraper != nullptr) scraper->Prepare(calls_);
  }
}

absl::StatusOr<std::string> Scraper::Scrape(const DaemonCondition& daemon, int64_t now_ns) {
  v1::ListJvmsRequest request;
  request.set_page_size(UINT32_MAX);
  const auto list = calls_.Call<v1::ListJvmsResponse>(request);
  if (!list.ok()) return list.status();

  Exposition out;
  AddDaemon(daemon, out);
  int agents = 0;
  std::map<std::string, std::unique_ptr<JvmScraper>> listed;
  for (const v1::Jvm& jvm : list->jvms()) {
    // Kept while the JVM is listed, because an agent that has vanished may connect again.
    std::unique_ptr<JvmScraper>& scraper = listed[jvm.id()] = std::move(jvms_[jvm.id()]);
    if (jvm.state() == v1::JVM_STATE_RECORDED) continue;
    if (HasEnded(jvm) && jvm.data_age().seconds() > kEndedShownSeconds) continue;
    JvmSeries series(out, jvm, options_.max_series);
    AddState(jvm, series);
    if (HasEnded(jvm)) continue;
    agents += jvm.agent_version().empty() ? 0 : 1;
    if (scraper == nullptr) scraper = std::make_unique<JvmScraper>();
    scraper->Add(calls_, jvm, options_.standard_names, now_ns, series);
  }
  jvms_ = std::move(listed);
  out.Add({"jvmtap_agents", "gauge", "Agents that are connected."}, "", "", "", agents);
  return out.Text();
}

}  // namespace jvmtap::daemon

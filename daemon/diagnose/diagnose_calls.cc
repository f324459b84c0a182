#include "daemon/diagnose/diagnose_calls.h"

#include <google/protobuf/util/time_util.h>

#include <map>
#include <memory>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "daemon/diagnose/examination.h"

namespace jvmtap::daemon {
namespace {

absl::Status Examine(const Calls& calls, const v1::Jvm& about, v1::TimeRange range,
                     v1::DiagnoseResponse& reply) {
  *reply.mutable_jvm() = about;
  if (range.has_since() && range.has_until() && range.until() < range.since())
    return absl::InvalidArgumentError("the time range ends before it begins");
  const auto last = about.start_time() + about.uptime();
  // A JVM that is frozen lives on beyond its last data.
  if (about.state() == v1::JVM_STATE_SILENT && range.since() > last &&
      range.since() < last + about.data_age())
    *range.mutable_since() = last;
  *reply.mutable_range()->mutable_since() =
      range.has_since() ? std::max(range.since(), about.start_time()) : about.start_time();
  *reply.mutable_range()->mutable_until() =
      range.has_until() ? std::min(range.until(), last) : last;
  if (reply.range().until() < reply.range().since())
    return absl::OutOfRangeError("that range of time lies outside the life of " + about.name() +
                                 ": see jvmtap ps");

  Examination jvm(calls, range, reply);
  if (absl::IsDataLoss(jvm.counters.status())) return jvm.counters.status();
  if (jvm.counters.ok() && reply.range().since() < jvm.counters->range().since())
    *reply.mutable_range()->mutable_since() = jvm.counters->range().since();
  for (const auto check : {CheckLocks, CheckMemory, CheckCollector, CheckRuntime}) check(jvm);
  jvm.NotChecked("CPU hot spots", "that needs a CPU profiler");
  jvm.NotChecked("I/O and remote calls", "jvmtap does not see them");
  std::stable_sort(
      reply.mutable_findings()->begin(), reply.mutable_findings()->end(),
      [](const v1::Finding& a, const v1::Finding& b) { return a.severity() > b.severity(); });
  const bool has_ended =
      about.state() == v1::JVM_STATE_EXITED || about.state() == v1::JVM_STATE_VANISHED;
  if (has_ended && reply.range().until() == last) *reply.mutable_ending() = EndingOf(jvm);
  return absl::OkStatus();
}

absl::Status Diagnose(const Calls& calls, const v1::DiagnoseRequest& request,
                      v1::DiagnoseResponse& reply) {
  v1::GetStatusRequest about;
  about.set_jvm(request.jvm());
  const auto status = calls.Call<v1::GetStatusResponse>(about);
  if (!status.ok()) return status.status();
  for (const google::protobuf::Timestamp& time :
       {request.range().since(), request.range().until()}) {
    if (time.seconds() < 0 || time.seconds() > INT32_MAX * int64_t{2})
      return absl::InvalidArgumentError("a time must be from 1970 to 2106");
  }
  return Examine(calls, status->jvm(), request.range(), reply);
}

// Fleet pages and scrapes ask about every JVM again and again.
class RecentDiagnoses {
 public:
  absl::Status List(const Calls& calls, const v1::ListDiagnosesRequest& request,
                    v1::ListDiagnosesResponse& reply) {
    v1::ListJvmsRequest page;
    page.set_page_size(request.page_size());
    page.set_page_token(request.page_token());
    const auto jvms = calls.Call<v1::ListJvmsResponse>(page);
    if (!jvms.ok()) return jvms.status();
    reply.set_next_page_token(jvms->next_page_token());
    const uint32_t seconds = request.last_seconds() != 0 ? request.last_seconds() : 300;

    const absl::MutexLock lock(&mutex_);
    const absl::Time now = absl::Now();
    std::erase_if(kept_,
                  [&](const auto& entry) { return now - entry.second.asked > absl::Minutes(5); });
    if (kept_.size() > kMaxKept) kept_.clear();
    for (const v1::Jvm& jvm : jvms->jvms()) {
      // The stand-in that holds imported baselines.
      if (jvm.pid() == 0) continue;
      Kept& kept = kept_[{jvm.id(), seconds}];
      kept.asked = now;
      if (IsStale(kept.diagnosis, jvm, seconds)) {
        v1::TimeRange range;
        if (jvm.uptime().seconds() > seconds)
          *range.mutable_since() = jvm.start_time() + jvm.uptime() -
                                   google::protobuf::util::TimeUtil::SecondsToDuration(seconds);
        kept.diagnosis.Clear();
        const absl::Status status = Examine(calls, jvm, range, kept.diagnosis);
        if (!status.ok())
          kept.diagnosis.add_not_checked()->set_unavailable(std::string(status.message()));
      }
      v1::DiagnoseResponse& diagnosis = *reply.add_diagnoses() = kept.diagnosis;
      *diagnosis.mutable_jvm() = jvm;
    }
    return absl::OkStatus();
  }

 private:
  static constexpr size_t kMaxKept = 4096;

  struct Kept {
    v1::DiagnoseResponse diagnosis;
    absl::Time asked;
  };

  // When a thirtieth of its range is new; at least each half minute, for a deadlock's sake.
  static bool IsStale(const v1::DiagnoseResponse& diagnosis, const v1::Jvm& now, int64_t seconds) {
    const int64_t new_seconds = now.uptime().seconds() - diagnosis.jvm().uptime().seconds();
    return !diagnosis.has_jvm() || diagnosis.jvm().state() != now.state() ||
           new_seconds >=
               std::clamp<int64_t>(std::min(seconds, now.uptime().seconds()) / 30, 1, 30);
  }

  absl::Mutex mutex_;
  std::map<std::pair<std::string, uint32_t>, Kept> kept_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void AddDiagnoseCalls(Calls& calls) {
  calls.Add<v1::DiagnoseRequest, v1::DiagnoseResponse>(std::bind_front(Diagnose, std::cref(calls)));
  calls.Add<v1::ListDiagnosesRequest, v1::ListDiagnosesResponse>(std::bind_front(
      &RecentDiagnoses::List, std::make_shared<RecentDiagnoses>(), std::cref(calls)));
}

}  // namespace jvmtap::daemon

#include <google/protobuf/util/time_util.h>

#include "absl/time/clock.h"
#include "daemon/memory/baselines.h"
#include "daemon/memory/memory_diff.h"
#include "daemon/memory/nmt_detail.h"
#include "daemon/memory/nmt_file.h"
#include "daemon/memory/nmt_summary.h"
#include "daemon/serve/memory_calls.h"
#include "daemon/serve/memory_readings.h"
#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

// Holds imported baselines where there is no JVM.
constexpr char kStandInName[] = "imported";
constexpr char kStandInId[] = "00000000000000000000000000000001";

// One end of a comparison.
struct MemoryPoint {
  v1::Jvm jvm;
  v1::Baseline figures;
  std::string encoded_detail;
  std::string stale;
};

// The baseline, if there is a label, and otherwise the figures at the start or the end of the
// range.
absl::StatusOr<MemoryPoint> FindMemoryPoint(Jvm& jvm, const std::string& label,
                                            const v1::TimeRange& range, bool is_start) {
  const absl::MutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> interval = ToInterval(jvm, range);
  if (!interval.ok()) return interval.status();
  const bool has_time = is_start ? range.has_since() : range.has_until();
  if (has_time && !label.empty())
    return absl::InvalidArgumentError("give a baseline or a time for each end, not both");
  const int64_t time_ns = !has_time  ? INT64_MAX
                          : is_start ? std::max(interval->since_ns, EarliestMemoryNs(jvm))
                                     : interval->until_ns;
  const Baselines baselines(jvm.documents);
  absl::StatusOr<v1::Baseline> figures =
      label.empty() ? MemoryAt(jvm, time_ns) : baselines.Find(label);
  if (!figures.ok()) return figures.status();
  const bool is_newest = label.empty() && !has_time && figures->has_summary();
  return MemoryPoint{jvm.Describe(), *std::move(figures), baselines.DetailOf(label),
                     is_newest ? WhyNoFreshSummary(jvm) : ""};
}

v1::MemoryDetail DetailAt(const MemoryPoint& point) {
  return ParseStored<v1::MemoryDetail>(point.encoded_detail);
}

template <typename Reply>
absl::Status SaveBaseline(Jvm& jvm, const v1::MemoryDetail& detail, Reply& reply) {
  {
    const absl::MutexLock lock(&jvm.mutex);
    if (absl::Status status = Baselines(jvm.documents).Add(reply.baseline(), detail); !status.ok())
      return status;
    *reply.mutable_jvm() = jvm.Describe();
  }
  return jvm.SaveNow();
}

absl::Status TakeMemoryDetail(Jvm& jvm, const v1::CreateBaselineRequest& request,
                              v1::Baseline& baseline, v1::MemoryDetail& detail) {
  if (request.detail()) {
    const absl::StatusOr<std::string> text = AskAboutMemory(jvm, wire::v1::MEMORY_TASK_DETAIL);
    if (absl::Status status = text.ok() ? ParseNmtDetail(*text, detail) : text.status();
        !status.ok())
      return status;
    // The summary that heads the report is of the same moment as its sites.
    if (absl::StatusOr<v1::MemorySummary> summary = ParseNmtSummary(*text); summary.ok()) {
      *summary->mutable_time() = baseline.time();
      *baseline.mutable_summary() = *std::move(summary);
    }
    baseline.set_has_sites(true);
  }
  if (request.classes() == v1::CLASS_COUNT_UNSPECIFIED) return absl::OkStatus();
  const absl::StatusOr<std::string> text = AskAboutMemory(
      jvm, request.classes() == v1::CLASS_COUNT_ALL ? wire::v1::MEMORY_TASK_ALL_CLASSES
                                                    : wire::v1::MEMORY_TASK_LIVE_CLASSES);
  baseline.set_has_classes(true);
  return text.ok() ? ParseClassHistogram(*text, detail) : text.status();
}

absl::Status CreateBaseline(Jvm& jvm, const v1::CreateBaselineRequest& request,
                            v1::CreateBaselineResponse& reply) {
  {
    const absl::MutexLock lock(&jvm.mutex);
    if (absl::Status status = Baselines(jvm.documents).CheckLabel(request.label()); !status.ok())
      return status;
  }
  if (absl::Status status = AskAboutMemory(jvm, wire::v1::MEMORY_TASK_UNSPECIFIED).status();
      !status.ok())
    return status;
  absl::StatusOr<MemoryPoint> now = FindMemoryPoint(jvm, "", {}, false);
  if (!now.ok()) return now.status();
  v1::Baseline& baseline = *reply.mutable_baseline() = std::move(now->figures);
  baseline.set_label(request.label());
  if (!now->stale.empty()) {
    baseline.clear_summary();
    baseline.mutable_resident()->add_notes("it has no figures from native memory tracking: " +
                                           now->stale);
  }
  v1::MemoryDetail detail;
  if (absl::Status status = TakeMemoryDetail(jvm, request, baseline, detail); !status.ok())
    return status;
  return SaveBaseline(jvm, detail, reply);
}

std::shared_ptr<Jvm> AdmitStandIn(Registry& registry) {
  const int64_t now_ns = absl::GetCurrentTimeNanos();
  v1::Jvm identity;
  identity.set_id(kStandInId);
  identity.set_name(kStandInName);
  *identity.mutable_start_time() = google::protobuf::util::TimeUtil::NanosecondsToTimestamp(now_ns);
  std::shared_ptr<Jvm> jvm = registry.Admit(identity, 0, 0);
  const absl::MutexLock lock(&jvm->mutex);
  jvm->Heard(jvm->now_ns(), now_ns);
  jvm->Disconnect(true);
  return jvm;
}

absl::Status ImportBaseline(Registry& registry, const v1::ImportBaselineRequest& request,
                            v1::ImportBaselineResponse& reply) {
  v1::Baseline& baseline = *reply.mutable_baseline();
  v1::MemoryDetail detail;
  if (absl::Status status = ParseNmtFile(request.text(), baseline, detail); !status.ok())
    return status;
  baseline.set_label(request.label());
  *baseline.mutable_time() =
      google::protobuf::util::TimeUtil::NanosecondsToTimestamp(absl::GetCurrentTimeNanos());
  absl::StatusOr<std::shared_ptr<Jvm>> jvm = registry.Find(request.jvm());
  if (absl::IsNotFound(jvm.status()) && (request.jvm().empty() || request.jvm() == kStandInName))
    jvm = AdmitStandIn(registry);
  if (!jvm.ok() && request.jvm().empty())
    return absl::InvalidArgumentError(std::string(jvm.status().message()) +
                                      "; or 'imported', for a file that belongs to none");
  return jvm.ok() ? SaveBaseline(**jvm, detail, reply) : jvm.status();
}

absl::Status ListBaselines(Jvm& jvm, const v1::ListBaselinesRequest& request,
                           v1::ListBaselinesResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  const std::vector<v1::Baseline> all = Baselines(jvm.documents).List();
  const auto page = Page(all, request, reply);
  if (!page.ok()) return page.status();
  *reply.mutable_jvm() = jvm.Describe();
  for (const v1::Baseline& baseline : *page) {
    v1::Baseline& listed = *reply.add_baselines() = baseline;
    if (listed.has_resident()) listed.mutable_resident()->clear_rows();
    if (listed.has_summary()) listed.mutable_summary()->clear_categories();
  }
  return absl::OkStatus();
}

absl::Status GetBaseline(Jvm& jvm, const v1::GetBaselineRequest& request,
                         v1::GetBaselineResponse& reply) {
  if (request.label().empty()) return absl::InvalidArgumentError("give the baseline's label");
  const absl::StatusOr<MemoryPoint> point = FindMemoryPoint(jvm, request.label(), {}, false);
  if (!point.ok()) return point.status();
  *reply.mutable_jvm() = point->jvm;
  *reply.mutable_baseline() = point->figures;
  *reply.mutable_detail() = SelectDetail(DetailAt(*point), request.detail());
  return absl::OkStatus();
}

absl::Status DeleteBaseline(Jvm& jvm, const v1::DeleteBaselineRequest& request,
                            v1::DeleteBaselineResponse& /*reply*/) {
  {
    const absl::MutexLock lock(&jvm.mutex);
    if (absl::Status status = Baselines(jvm.documents).Delete(request.label()); !status.ok())
      return status;
  }
  return jvm.SaveNow();
}

absl::Status DiffMemory(Registry& registry, const v1::DiffMemoryRequest& request,
                        v1::DiffMemoryResponse& reply) {
  const bool across = !request.against_jvm().empty();
  if (!across && request.label().empty() && !request.range().has_since())
    return absl::InvalidArgumentError("give a baseline, a time or another JVM to compare with");
  const auto find = [&](const std::string& name, const std::string& label, bool is_start) {
    const absl::StatusOr<std::shared_ptr<Jvm>> jvm = registry.Find(name);
    return jvm.ok() ? FindMemoryPoint(**jvm, label, request.range(), is_start) : jvm.status();
  };
  const absl::StatusOr<MemoryPoint> start =
      find(across ? request.against_jvm() : request.jvm(), request.label(), true);
  if (!start.ok()) return start.status();
  const absl::StatusOr<MemoryPoint> end = find(request.jvm(), request.to_label(), false);
  if (!end.ok()) return end.status();
  *reply.mutable_jvm() = end->jvm;
  if (across) *reply.mutable_against_jvm() = start->jvm;
  const v1::Baseline& before = *reply.mutable_before() = start->figures;
  const v1::Baseline& after = *reply.mutable_after() = end->figures;
  if (before.has_resident() && after.has_resident())
    *reply.mutable_resident_change() = ResidentChange(before.resident(), after.resident());
  if (before.has_summary() && after.has_summary())
    *reply.mutable_summary_change() = SummaryChange(before.summary(), after.summary());
  if (!reply.has_resident_change() && !reply.has_summary_change()) {
    return absl::FailedPreconditionError(
        "only one end has figures from native memory tracking: start the JVM with "
        "-XX:NativeMemoryTracking=summary");
  }
  *reply.mutable_detail() = DetailChange(DetailAt(*start), DetailAt(*end), request.detail());
  reply.set_stale(end->stale);
  return absl::OkStatus();
}

}  // namespace

void AddBaselineCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, CreateBaseline);
  AddJvmCall(registry, calls, ListBaselines);
  AddJvmCall(registry, calls, GetBaseline);
  AddJvmCall(registry, calls, DeleteBaseline);
  calls.Add<v1::ImportBaselineRequest, v1::ImportBaselineResponse>(
      std::bind_front(ImportBaseline, std::ref(registry)));
  calls.Add<v1::DiffMemoryRequest, v1::DiffMemoryResponse>(
      std::bind_front(DiffMemory, std::ref(registry)));
}

}  // namespace jvmtap::daemon

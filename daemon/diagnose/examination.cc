#include "daemon/diagnose/examination.h"

#include <google/protobuf/util/time_util.h>

#include <cmath>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {

using google::protobuf::util::TimeUtil;

Examination::Examination(const Calls& calls, v1::TimeRange range, v1::DiagnoseResponse& reply)
    : reply(reply), calls_(calls), range_(std::move(range)) {
  v1::GetCountersRequest wanted;
  for (const char* glob : {"jvmtap.[chp]*", "jvmtap.buffers.*", "jvmtap.threads.*",
                           "java.threads.live", "sun.gc.metaspace.capacity"})
    wanted.add_globs(glob);
  counters = Ask<v1::GetCountersResponse>(wanted);
  v1::GetGcRequest latest;
  latest.set_page_size(8);
  gc = Ask<v1::GetGcResponse>(latest);
  // Only what went before tells a slow leak, or that a rise is a tooth of a saw.
  v1::GetMemoryRequest so_far;
  *so_far.mutable_range() = range_;
  so_far.mutable_range()->clear_since();
  memory = Ask<v1::GetMemoryResponse>(so_far);
}

std::vector<double> Examination::SeriesOf(const std::string& counter, uint32_t points,
                                          const v1::TimeRange& range) const {
  v1::GetSeriesRequest request;
  request.add_globs(counter);
  request.set_points(points);
  *request.mutable_range() = range;
  const auto found = Ask<v1::GetSeriesResponse>(request);
  std::vector<double> values;
  if (found.ok() && !found->series().empty())
    std::ranges::remove_copy_if(found->series(0).values(), std::back_inserter(values),
                                [](double value) { return std::isnan(value); });
  return values;
}

const v1::Counter* Examination::Find(const std::string& counter) const {
  if (!counters.ok()) return nullptr;
  const auto found = std::ranges::find(counters->counters(), counter, &v1::Counter::name);
  return found != counters->counters().end() ? &*found : nullptr;
}

std::optional<int64_t> Examination::Number(const std::string& counter) const {
  const v1::Counter* found = Find(counter);
  return found != nullptr ? std::optional(found->number()) : std::nullopt;
}

std::optional<double> Examination::Rate(const std::string& counter) const {
  const v1::Counter* found = Find(counter);
  return found != nullptr && found->has_per_second() ? std::optional(found->per_second())
                                                     : std::nullopt;
}

v1::Finding& Examination::Add(v1::FindingKind kind, double severity, const std::string& title,
                              const std::string& cost, const std::string& advice,
                              const std::string& command) {
  v1::Finding& finding = *reply.add_findings();
  finding.set_kind(kind);
  finding.set_severity(std::min(severity, kind == v1::FINDING_KIND_DEADLOCK ? 1 : 0.99));
  finding.set_title(title);
  finding.set_cost(cost);
  finding.set_advice(advice);
  // By id, since a name may need quoting and may come to mean a later run.
  finding.set_command(absl::StrCat("jvmtap ", command, " ", reply.jvm().id().substr(0, 8)));
  const auto add_time = [&](const char* option, const google::protobuf::Timestamp& time) {
    absl::StrAppend(finding.mutable_command(), option,
                    TimeUtil::ToString(TimeUtil::SecondsToTimestamp(time.seconds())));
  };
  // With a range, memory would give a diff.
  if (command == "deadlocks" || command == "threads" || command == "memory" || command == "status")
    return finding;
  if (range_.has_since()) add_time(" --since ", range_.since());
  if (range_.has_until()) add_time(" --until ", range_.until());
  return finding;
}

bool Examination::Found(v1::FindingKind kind) const {
  return std::ranges::count(reply.findings(), kind, &v1::Finding::kind) != 0;
}

void Examination::NotChecked(const std::string& what, absl::string_view why) {
  v1::Feature& feature = *reply.add_not_checked();
  feature.set_name(what);
  feature.set_unavailable(std::string(why));
}

bool Examination::Covers(const std::string& what, const v1::TimeRange& covered) {
  constexpr char kWhy[] = "they were not being recorded then";
  if (!covered.has_since()) {
    NotChecked(what, kWhy);
    return false;
  }
  const auto note = [&](const char* side, const google::protobuf::Timestamp& time,
                        const google::protobuf::Duration& gap) {
    if (gap.seconds() >= 2)
      NotChecked(what + side + TimeUtil::ToString(TimeUtil::SecondsToTimestamp(time.seconds())),
                 kWhy);
  };
  note(" before ", covered.since(), covered.since() - reply.range().since());
  note(" after ", covered.until(), reply.range().until() - covered.until());
  return true;
}

double ShareOf(double ns, const v1::TimeRange& range) {
  return ns / std::max(1e9, static_cast<double>(
                                TimeUtil::DurationToNanoseconds(range.until() - range.since())));
}

}  // namespace jvmtap::daemon

#include <google/protobuf/util/time_util.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/cli/bundles.h"
#include "client/cli/command.h"
#include "client/cli/gc_comparison.h"
#include "client/render/text.h"
#include "jvmtap/v1/gc.pb.h"

namespace jvmtap::cli {
namespace {

using render::Bytes;
using render::Cell;
using render::Unit;

constexpr uint32_t kMostPauses = 10'000;

Cell IfKnown(bool known, int64_t value) { return known ? Cell(value) : Cell(""); }

std::string CopyingText(const char* where, const v1::Copying& copying) {
  return absl::StrCat("  copied to ", where, ": ", Bytes(copying.copied_bytes()), ", with ",
                      Bytes(copying.waste_bytes()), " of waste and ",
                      Bytes(copying.undo_waste_bytes()), " of undo waste\n");
}

std::string EvacuationText(const v1::Evacuation& evacuation) {
  std::string text;
  if (evacuation.failures() > 0)
    absl::StrAppend(&text, "  EVACUATION FAILURES: ", evacuation.failures(),
                    " (no room for live objects)\n");
  if (evacuation.has_to_survivor())
    text +=
        CopyingText("survivor", evacuation.to_survivor()) + CopyingText("old", evacuation.to_old());
  if (evacuation.humongous_regions_allocated() > 0)
    absl::StrAppend(
        &text, "  humongous regions allocated: ", evacuation.humongous_regions_allocated(), "\n");
  if (evacuation.has_tenuring_threshold())
    absl::StrAppend(&text, "  tenuring threshold: ", evacuation.tenuring_threshold(), "\n");
  if (!text.empty()) text = "\nYoung collections\n" + text;

  render::Table ages{{{"age", Unit::kNumber}, {"size", Unit::kBytes}, {"survived", Unit::kNumber}},
                     {}};
  for (const v1::Age& age : evacuation.ages())
    ages.rows.push_back(
        {age.age(), age.bytes(), age.has_survival() ? render::Percent(age.survival()) : ""});
  if (!ages.rows.empty()) text += "\n" + render::ToText(ages);

  render::Table workers{{{"worker", Unit::kNumber},
                         {"root_scan", Unit::kNanoseconds},
                         {"remembered_set", Unit::kNanoseconds},
                         {"copy", Unit::kNanoseconds},
                         {"termination", Unit::kNanoseconds},
                         {"attempts", Unit::kCount}},
                        {}};
  for (const v1::GcWorker& worker : evacuation.workers()) {
    workers.rows.push_back({std::ssize(workers.rows), worker.root_scan_ns(),
                            worker.remembered_set_ns(), worker.copy_ns(), worker.termination_ns(),
                            worker.termination_attempts()});
  }
  if (workers.rows.empty()) return text;
  return absl::StrCat(text, "\n", render::ToText(workers), "The busiest worker of a pause worked ",
                      render::Percent(evacuation.worker_imbalance()), " longer than the mean.\n");
}

render::Table Pauses(const google::protobuf::RepeatedPtrField<v1::GcPause>& pauses) {
  render::Table table{{{"gc", Unit::kNumber},
                       {"start"},
                       {"pause", Unit::kNanoseconds},
                       {"before", Unit::kBytes},
                       {"after", Unit::kBytes},
                       {"promoted", Unit::kBytes},
                       {"kind"},
                       {"cause"}},
                      {}};
  for (const v1::GcPause& pause : pauses) {
    const v1::Evacuation& evacuation = pause.evacuation();
    table.rows.push_back(
        {IfKnown(pause.has_id(), pause.id()), render::TimeOf(pause.start_time()),
         pause.duration_ns(), IfKnown(pause.has_heap_before_bytes(), pause.heap_before_bytes()),
         IfKnown(pause.has_heap_after_bytes(), pause.heap_after_bytes()),
         IfKnown(evacuation.has_promoted_bytes(), evacuation.promoted_bytes()),
         pause.kind() + (evacuation.failures() > 0 ? ", evacuation failure" : ""), pause.cause()});
  }
  return table;
}

std::string Summary(const v1::GetGcResponse& reply) {
  if (!reply.has_range()) return Title(reply.jvm()) + ": no data\n";
  const double share = static_cast<double>(reply.total().total_ns()) /
                       static_cast<double>(render::LengthNs(reply.range()) + 1);
  std::string text = absl::StrCat(
      Title(reply.jvm()), ": ",
      reply.collector().empty() ? "the collector" : render::Printable(reply.collector()),
      " paused it for ", render::Duration(reply.total().total_ns()), ", ", render::Percent(share),
      " of ", render::Span(reply.range()), "\n");
  if (reply.has_allocated_bytes_per_second())
    absl::StrAppend(
        &text, "  allocation: ", Bytes(std::llround(reply.allocated_bytes_per_second())), "/s\n");
  if (reply.has_promoted_bytes_per_second())
    absl::StrAppend(&text, "  promotion: ", Bytes(std::llround(reply.promoted_bytes_per_second())),
                    "/s\n");
  if (reply.has_allocation_stalls())
    absl::StrAppend(&text, "  ", StallsText(reply.allocation_stalls()), "\n");
  render::Table groups{render::DurationColumns(), {}};
  groups.columns.insert(groups.columns.end(), {{"kind"}, {"cause"}});
  for (const v1::GcPauseGroup& group : reply.groups()) {
    std::vector<Cell>& row = groups.rows.emplace_back(render::DurationCells(group.durations()));
    row.insert(row.end(), {group.kind(), group.cause()});
  }
  return groups.rows.empty() ? text
                             : absl::StrCat(text, "\n", render::ToText(groups),
                                            EvacuationText(reply.evacuation()), "\n");
}

absl::Status SetDetail(const Invocation& invocation) {
  absl::Duration duration;
  const std::string text = invocation.Value("--detail");
  if (text != "off" && !absl::ParseDuration(text, &duration))
    throw UsageError("--detail: '" + text + "' is neither off nor a duration such as 10m");
  v1::SetGcDetailRequest request;
  request.set_jvm(invocation.Value("JVM"));
  *request.mutable_duration() =
      google::protobuf::util::TimeUtil::NanosecondsToDuration(absl::ToInt64Nanoseconds(duration));
  const auto reply = invocation.Call<v1::SetGcDetailResponse>(request);
  if (!reply.ok()) return reply.status();
  invocation.Print(
      {"Each worker's times are " +
           (duration == absl::ZeroDuration() ? "off" : "on for " + absl::FormatDuration(duration)) +
           ".\n",
       {},
       false,
       {}},
      *reply, nullptr);
  return absl::OkStatus();
}

absl::Status RunGc(const Invocation& invocation) {
  if (invocation.Has("--detail")) return SetDetail(invocation);
  if (invocation.Has("--against")) return CompareGc(invocation);
  const bool one = invocation.Has("--gc");
  const uint32_t id = invocation.Number("--gc", 0);
  v1::GetGcRequest request;
  request.set_jvm(invocation.Value("JVM"));
  *request.mutable_range() = invocation.Range("--since", "--until");
  const uint32_t limit =
      one ? 0 : invocation.Number("--limit", invocation.format == render::Format::kTable ? 10 : 0);
  request.set_page_size(limit != 0 ? std::min(limit, kMostPauses) : kMostPauses);
  auto reply = invocation.Call<v1::GetGcResponse>(request);
  if (!reply.ok()) return reply.status();

  render::Report report{
      Summary(*reply), {}, !reply->pauses().empty(), MissingNotes(reply->missing())};
  if (one) {
    auto& pauses = *reply->mutable_pauses();
    pauses.erase(std::remove_if(
                     pauses.begin(), pauses.end(),
                     [&](const v1::GcPause& pause) { return !pause.has_id() || pause.id() != id; }),
                 pauses.end());
    if (pauses.empty())
      return absl::NotFoundError(
          absl::StrCat("collection ", id, " is not among the latest 10,000 pauses in that range"));
    report.text = absl::StrCat(Title(reply->jvm()), ": collection ", id, "\n",
                               EvacuationText(pauses[0].evacuation()), "\n");
  }
  report.table = Pauses(reply->pauses());
  if (!reply->has_range()) report.notes.push_back(OutsideLifeNote(reply->jvm()));
  if (const int64_t listed = reply->pauses_size();
      !one && listed < reply->total().count() && (limit == 0 || listed < limit)) {
    report.notes.push_back(absl::StrCat(
        "only ", render::Count(listed), " of ", render::Count(reply->total().count()),
        " pauses are listed: the latest 10,000 at most, and of old history only the longest"));
  }
  if (reply->log_gaps() > 0) report.notes.push_back(GapNote(reply->log_gaps()));
  if (reply->unknown_log_lines() > 0)
    report.notes.push_back(render::Count(reply->unknown_log_lines()) +
                           " lines of the JVM's log were not understood");
  invocation.Print(report, *reply, &reply->jvm());
  return absl::OkStatus();
}

}  // namespace

Command GcCommand() {
  return {"gc",
          "Show the collector's pauses, allocation and promotion, and how objects age",
          {SinceOption(),
           UntilOption(),
           {"--limit", "N",
            "At most this many of the latest pauses; 0 for up to 10,000, as formats other than "
            "table give"},
           {"--gc", "N", "Only the collection with this number, with its own ages and workers"},
           {"--detail", "DURATION",
            "Have G1 report each worker's times for this long, or off; adds 0.3 ms to a pause"},
           AgainstOption(),
           JvmArgument()},
          "  jvmtap gc shop --since 5m\n  jvmtap gc shop --detail 10m\n  jvmtap gc shop --gc 412\n",
          RunGc};
}

}  // namespace jvmtap::cli

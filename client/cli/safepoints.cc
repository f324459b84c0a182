#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "jvmtap/v1/safepoints.pb.h"

namespace jvmtap::cli {
namespace {

using render::Duration;
using render::Unit;

std::string Totals(const v1::SafepointTotals& totals) {
  std::string text = absl::StrCat(
      "Stopped for ", Duration(totals.stopped_ns()), ", ", render::Percent(totals.stopped_share()),
      " of ", render::Span(totals.range()), "\n  ", render::Count(totals.count()),
      " safepoints took ", Duration(totals.reach_ns()), " to reach; the application ran for ",
      Duration(totals.application_ns()), "\n");
  for (const auto& [name, count] :
       std::map<std::string, int64_t>(totals.interrupts().begin(), totals.interrupts().end())) {
    absl::StrAppend(&text, "  ", render::Printable(name), ": ", count, "\n");
  }
  return text;
}

render::Table Operations(const v1::GetSafepointsResponse& reply) {
  render::Table table{render::DurationColumns(), {}};
  table.columns.insert(
      table.columns.end(),
      {{"reach_total", Unit::kNanoseconds}, {"reach_max", Unit::kNanoseconds}, {"operation"}});
  for (const v1::SafepointOperation& operation : reply.operations()) {
    std::vector<render::Cell>& row =
        table.rows.emplace_back(render::DurationCells(operation.stopped()));
    row.insert(row.end(),
               {operation.reach().total_ns(), operation.reach().max_ns(), operation.name()});
  }
  return table;
}

render::Table Worst(const v1::GetSafepointsResponse& reply) {
  render::Table table{{{"stopped", Unit::kNanoseconds},
                       {"to_reach", Unit::kNanoseconds},
                       {"start"},
                       {"worst_safepoints"}},
                      {}};
  for (const v1::Safepoint& safepoint : reply.worst()) {
    table.rows.push_back({safepoint.stopped_ns(), safepoint.reach_ns(),
                          render::TimeOf(safepoint.start_time()), safepoint.operation()});
  }
  return table;
}

absl::Status RunSafepoints(const Invocation& invocation) {
  v1::GetSafepointsRequest request;
  request.set_jvm(invocation.Value("JVM"));
  *request.mutable_range() = invocation.Range("--since", "--until");
  const auto reply = invocation.Call<v1::GetSafepointsResponse>(request);
  if (!reply.ok()) return reply.status();
  const v1::Jvm& jvm = reply->jvm();
  render::Report report{absl::StrCat(Title(jvm), ": Java ", jvm.java_major(), " (",
                                     render::Printable(jvm.vm_version()), ")"),
                        Operations(*reply), false, MissingNotes(reply->missing())};
  if (!reply->capabilities().empty())
    absl::StrAppend(&report.text, ", which supports ",
                    render::Printable(absl::StrJoin(reply->capabilities(), " and ")));
  absl::StrAppend(&report.text, "\n", reply->has_totals() ? Totals(reply->totals()) : "");
  if (!reply->operations().empty())
    absl::StrAppend(&report.text, "\nBy operation, in ", render::Span(reply->range()), "\n",
                    render::ToText(report.table), "\n", render::ToText(Worst(*reply)));
  if (!reply->has_totals() && request.range().ByteSizeLong() != 0)
    report.notes.emplace_back(
        "there are no totals, because no counters were recorded in that range");
  if (reply->log_gaps() > 0 && reply->has_range())
    report.notes.push_back(GapNote(reply->log_gaps()));
  invocation.Print(report, *reply, &jvm);
  return absl::OkStatus();
}

}  // namespace

Command SafepointsCommand() {
  return {"safepoints",
          "Show how long the JVM stopped all threads, and what for",
          {SinceOption(), UntilOption(), JvmArgument()},
          "  jvmtap safepoints shop\n  jvmtap safepoints shop --since 5m\n",
          RunSafepoints};
}

}  // namespace jvmtap::cli

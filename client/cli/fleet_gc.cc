#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/cli/fleet_commands.h"
#include "client/cli/fleet_query.h"
#include "client/render/text.h"
#include "proto/tally.h"

namespace jvmtap::cli {
namespace {

Tally TallyOfPauses(const v1::Durations& durations) {
  return {durations.histogram(), durations.total_ns(), durations.max_ns()};
}

}  // namespace

absl::Status RunFleetGc(const Invocation& invocation) {
  using render::Unit;
  const FleetFigure rate{{"paused_per_second", Unit::kNanoseconds}, 10'000'000};
  const FleetFigure count{{"count", Unit::kCount}};
  const FleetFigure longest{{"max", Unit::kNanoseconds}, 50'000'000};
  const FleetFigure allocation{{"allocated_per_second", Unit::kBytes}, 50 << 20};
  FleetQuery query(invocation, {rate, count, longest, allocation}, RunsInRange(invocation));

  v1::GetGcRequest request;
  *request.mutable_range() = invocation.Range("--since", "--until");
  request.set_page_size(1);
  Tally all;
  std::map<std::pair<std::string, std::string>, Tally> groups;
  double run_time_ns = 1;
  absl::Status status = query.Ask<v1::GetGcResponse>(
      request, [&](const v1::GetGcResponse& reply, v1::FleetMember& member) {
        for (const std::string& note : MissingNotes(reply.missing())) member.add_notes(note);
        if (reply.log_gaps() > 0) member.add_notes(GapNote(reply.log_gaps()));
        if (reply.has_allocation_stalls()) member.add_notes(StallsText(reply.allocation_stalls()));
        if (!reply.has_range()) return;
        run_time_ns += static_cast<double>(render::LengthNs(reply.range()));
        all.Merge(TallyOfPauses(reply.total()));
        for (const v1::GcPauseGroup& group : reply.groups())
          groups[{group.kind(), group.cause()}].Merge(TallyOfPauses(group.durations()));
        rate.Set(member, AmountPerSecond(reply.total().total_ns(), reply.range()));
        count.Set(member, reply.total().count());
        if (reply.total().count() > 0) longest.Set(member, reply.total().max_ns());
        if (reply.has_allocated_bytes_per_second())
          allocation.Set(member, std::llround(reply.allocated_bytes_per_second()));
      });
  if (!status.ok()) return status;

  *query.report().mutable_pauses() = ToDurations(all);
  auto& merged = *query.report().mutable_pause_groups();
  for (const auto& [key, tally] : groups) {
    v1::GcPauseGroup& group = *merged.Add();
    group.set_kind(key.first);
    group.set_cause(key.second);
    *group.mutable_durations() = ToDurations(tally);
  }
  std::ranges::sort(merged, std::greater(),
                    [](const v1::GcPauseGroup& group) { return group.durations().total_ns(); });

  render::Report report{
      absl::StrCat(query.Subject(), ": collectors paused them for ",
                   render::Duration(all.total_ns()), ", ",
                   render::Percent(static_cast<double>(all.total_ns()) / run_time_ns),
                   " of their running time\n", merged.empty() ? "" : "\n"),
      {render::DurationColumns(), {}},
      !merged.empty(),
      {}};
  report.table.columns.insert(report.table.columns.end(), {{"kind"}, {"cause"}});
  for (const v1::GcPauseGroup& group : merged) {
    auto& row = report.table.rows.emplace_back(render::DurationCells(group.durations()));
    row.insert(row.end(), {group.kind(), group.cause()});
  }
  query.Print(report);
  return absl::OkStatus();
}

}  // namespace jvmtap::cli

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/fleet_commands.h"
#include "client/cli/fleet_query.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

struct JvmFinding {
  std::string jvm_id;
  v1::Finding finding;
};

void GroupFindings(std::vector<JvmFinding> found, v1::FleetReport& report) {
  std::ranges::sort(found, std::greater(),
                    [](const JvmFinding& one) { return one.finding.severity(); });
  std::map<std::pair<v1::FindingKind, std::string>, v1::FleetFinding*> groups;
  for (const auto& [id, finding] : found) {
    v1::FleetFinding*& group = groups[{finding.kind(), finding.title()}];
    if (group == nullptr) *(group = report.add_findings())->mutable_worst() = finding;
    if (std::ranges::count(group->jvm_ids(), id) == 0) group->add_jvm_ids(id);
  }
}

}  // namespace

absl::Status RunFleetDiagnose(const Invocation& invocation) {
  using render::Printable;
  using render::Unit;
  const FleetFigure severity{{"severity_percent", Unit::kNumber}};
  const FleetFigure count{{"findings", Unit::kCount}};
  const FleetFigure stopped{{"stopped_per_second", Unit::kNanoseconds}, 10'000'000};
  const FleetFigure waited{{"waited_per_second", Unit::kNanoseconds}, 100'000'000};
  FleetQuery query(invocation, {severity, count, stopped, waited}, RunsInRange(invocation));

  v1::DiagnoseRequest request;
  *request.mutable_range() = invocation.Range("--since", "--until");
  std::vector<JvmFinding> found;
  absl::Status status = query.Ask<v1::DiagnoseResponse>(
      request, [&](const v1::DiagnoseResponse& reply, v1::FleetMember& member) {
        for (const v1::Finding& finding : reply.findings())
          found.push_back({reply.jvm().id(), finding});
        count.Set(member, reply.findings_size());
        if (!reply.findings().empty())
          severity.Set(member, std::llround(100 * reply.findings(0).severity()));
        const v1::Vitals& vitals = reply.vitals();
        if (vitals.has_stopped_share())
          stopped.Set(member, std::llround(1e9 * vitals.stopped_share()));
        if (vitals.has_lock_waiters())
          waited.Set(member, std::llround(1e9 * vitals.lock_waiters()));
        if (reply.has_ending()) member.add_notes(reply.ending().text());
        std::vector<std::string> unchecked;
        for (const v1::Feature& what : reply.not_checked()) unchecked.push_back(what.name());
        if (!unchecked.empty()) member.add_notes("not checked: " + absl::StrJoin(unchecked, ", "));
      });
  if (!status.ok()) return status;
  GroupFindings(std::move(found), query.report());

  render::Report report{
      query.Subject() + (query.report().findings().empty() ? ": nothing found\n" : "\n"),
      {{{"finding"}, {"jvms", Unit::kCount}, {"worst_jvm"}, {"cost"}, {"advice"}}, {}},
      false,
      {}};
  for (const v1::FleetFinding& group : query.report().findings()) {
    const v1::Finding& worst = group.worst();
    const std::string name = query.NameOf(group.jvm_ids(0));
    report.table.rows.push_back(
        {worst.title(), group.jvm_ids_size(), name, worst.cost(), worst.advice()});
    absl::StrAppend(&report.text, "\n", report.table.rows.size(), ". ", Printable(worst.title()),
                    ", in ", group.jvm_ids_size(), " of ", query.report().members_size(),
                    "\n   worst in ", Printable(name), ": ", Printable(worst.cost()), "\n");
    for (const std::string& line : worst.evidence())
      absl::StrAppend(&report.text, "   ", Printable(line), "\n");
    absl::StrAppend(&report.text, "   try: ", Printable(worst.advice()),
                    "\n   see: ", Printable(worst.command()), "\n");
  }
  query.Print(report);
  return absl::OkStatus();
}

}  // namespace jvmtap::cli

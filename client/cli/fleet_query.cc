#include "client/cli/fleet_query.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "client/fleet/outliers.h"
#include "client/fleet/selection.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

constexpr size_t kWorstMembers = 10;

std::string Counted(int64_t count, const char* noun) {
  return absl::StrCat(render::Count(count), " ", noun, count == 1 ? "" : "s");
}

std::string PodOf(const v1::Jvm& jvm) {
  return jvm.labels().contains("pod") ? jvm.labels().at("pod") : "";
}

std::string MemberName(const v1::Jvm& jvm, const std::string& server) {
  return absl::StrCat(jvm.name(), " ", jvm.id().substr(0, 8), " (",
                      PodOf(jvm).empty() ? server : PodOf(jvm), ")");
}

std::string OutlierText(const v1::FleetMember& member, const std::vector<FleetFigure>& figures) {
  std::vector<std::string> parts;
  for (const FleetFigure& figure : figures) {
    if (!member.outliers().contains(figure.Key())) continue;
    const int64_t median = member.outliers().at(figure.Key());
    const render::Unit unit = figure.column.unit;
    parts.push_back(absl::StrCat(absl::StrReplaceAll(figure.column.name, {{"_", " "}}), " (median ",
                                 unit == render::Unit::kBytes         ? render::Bytes(median)
                                 : unit == render::Unit::kNanoseconds ? render::Duration(median)
                                                                      : render::Count(median),
                                 ")"));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace

std::string FleetFigure::Key() const {
  return column.name + (column.unit == render::Unit::kBytes         ? "_bytes"
                        : column.unit == render::Unit::kNanoseconds ? "_ns"
                                                                    : "");
}

absl::Status FleetQuery::Gather(
    const std::function<absl::Status(const Client&, v1::FleetMember&)>& ask) {
  const auto labels = fleet::LabelSelector::Parse(invocation_.Values("--label"));
  if (!labels.ok()) throw UsageError(absl::StrCat("--label: ", labels.status().message()));
  const std::string name = invocation_.options.contains("JVM") ? invocation_.Value("JVM") : "";
  const auto choose = [&](std::vector<v1::Jvm>& jvms) {
    std::erase_if(jvms, [&](const v1::Jvm& jvm) {
      return !labels->Matches(jvm) || (!name.empty() && jvm.name() != name);
    });
    if (choose_) choose_(jvms);
  };
  const auto leave_out = [&](const std::string& server, const absl::Status& status) {
    v1::Unanswered* unanswered = report_.add_unanswered();
    unanswered->set_server(server);
    unanswered->set_reason(std::string(status.message()));
    return unanswered;
  };
  const auto visit = [&](const Client& client, const v1::Jvm& jvm) {
    v1::FleetMember member;
    member.set_server(client.address());
    *member.mutable_jvm() = jvm;
    const absl::Status status = ask(client, member);
    const std::scoped_lock lock(mutex_);
    if (status.ok()) {
      *report_.add_members() = std::move(member);
    } else {
      *leave_out(client.address(), status)->mutable_jvm() = jvm;
    }
  };
  const fleet::Fleet fleet(invocation_.servers);
  size_t silent = 0;
  for (const fleet::Roll& roll : fleet.Survey(invocation_.TimeLeft(), choose, visit)) {
    if (roll.status.ok()) continue;
    leave_out(roll.server, roll.status);
    ++silent;
  }
  report_.set_server_count(invocation_.servers.size());
  std::ranges::sort(*report_.mutable_unanswered(), {}, &v1::Unanswered::server);
  Rank();
  const size_t failures = report_.unanswered_size();
  if (!report_.members().empty() || (failures == silent && silent < report_.server_count()))
    return absl::OkStatus();
  invocation_.PrintNotes(Notes());
  return absl::UnavailableError(failures == silent ? "no daemon answered" : "no JVM has an answer");
}

void FleetQuery::Rank() {
  for (const FleetFigure& figure : figures_) {
    if (figure.least_excess != 0) fleet::MarkOutliers(figure.Key(), figure.least_excess, report_);
  }
  const std::string first = figures_.empty() ? "" : figures_.front().Key();
  std::ranges::sort(*report_.mutable_members(), {}, [&](const v1::FleetMember& member) {
    return std::tuple(member.outliers().empty(),
                      member.figures().contains(first) ? -member.figures().at(first) : 1,
                      std::string_view(member.jvm().name()), std::string_view(member.server()),
                      member.jvm().start_time().seconds());
  });
}

std::string FleetQuery::Subject() const {
  const int64_t silent = std::ranges::count(report_.unanswered(), false, &v1::Unanswered::has_jvm);
  return absl::StrCat(Counted(report_.members_size(), "JVM"), " on ",
                      silent == 0 ? "" : render::Count(report_.server_count() - silent) + " of ",
                      Counted(report_.server_count(), "server"));
}

std::string FleetQuery::NameOf(const std::string& id) const {
  const auto member = std::ranges::find_if(
      report_.members(), [&](const v1::FleetMember& one) { return one.jvm().id() == id; });
  return MemberName(member->jvm(), member->server());
}

std::vector<std::string> FleetQuery::Notes() const {
  // One fault often befalls many JVMs, and is told once.
  std::map<std::string, std::vector<std::string>> sufferers;
  std::vector<std::string> notes;
  for (const v1::Unanswered& unanswered : report_.unanswered()) {
    if (unanswered.has_jvm()) {
      sufferers["left out: " + unanswered.reason()].push_back(
          MemberName(unanswered.jvm(), unanswered.server()));
    } else {
      notes.push_back(absl::StrCat("left out ", unanswered.server(), ": ", unanswered.reason()));
    }
  }
  for (const v1::FleetMember& member : report_.members()) {
    for (const std::string& note : member.notes())
      sufferers[note].push_back(MemberName(member.jvm(), member.server()));
  }
  for (const auto& [note, names] : sufferers) {
    notes.push_back(absl::StrCat(
        names.front(), names.size() > 1 ? absl::StrCat(" and ", names.size() - 1, " more") : "",
        ": ", note));
  }
  if (report_.members().empty() && sufferers.empty() && notes.size() < report_.server_count())
    notes.emplace_back("no JVM is selected: see jvmtap ps");
  return notes;
}

render::Table FleetQuery::MemberTable(size_t limit) const {
  render::Table table{{{"name"}, {"id"}, {"state"}, {"pod"}, {"server"}}, {}};
  for (const FleetFigure& figure : figures_) table.columns.push_back(figure.column);
  table.columns.push_back({"outlier_in"});
  for (const v1::FleetMember& member : report_.members()) {
    if (table.rows.size() >= limit && member.outliers().empty()) break;
    const v1::Jvm& jvm = member.jvm();
    table.rows.push_back(
        {jvm.name(), jvm.id().substr(0, 8), StateName(jvm), PodOf(jvm), member.server()});
    std::vector<render::Cell>& row = table.rows.back();
    for (const FleetFigure& figure : figures_) {
      const auto value = member.figures().find(figure.Key());
      row.push_back(value == member.figures().end() ? "" : render::Cell(value->second));
    }
    row.emplace_back(OutlierText(member, figures_));
  }
  return table;
}

void FleetQuery::Print(render::Report merged) const {
  for (std::string& note : Notes()) merged.notes.push_back(std::move(note));
  if (report_.members().empty()) {
    merged.text = Subject() + "\n";
    merged.show_table = false;
  } else if (invocation_.Has("--per-jvm")) {
    merged = {Subject() + "\n\n", MemberTable(SIZE_MAX), true, merged.notes};
  } else if (invocation_.format == render::Format::kTable) {
    const render::Table worst = MemberTable(kWorstMembers);
    const int64_t rest = report_.members_size() - std::ssize(worst.rows);
    absl::StrAppend(&merged.text, merged.show_table ? render::ToText(merged.table) : "", "\n",
                    render::ToText(worst),
                    rest > 0 ? absl::StrCat("and ", rest, " more: see --per-jvm\n") : "");
    merged.show_table = false;
  }
  if (invocation_.format == render::Format::kPprof) {
    invocation_.Print(merged, report_.locks(), nullptr);
  } else {
    invocation_.Print(merged, report_, nullptr);
  }
}

fleet::Fleet::Choose RunsInRange(const Invocation& invocation) {
  return std::bind_front(fleet::KeepRunsIn, invocation.Range("--since", "--until"));
}

int64_t AmountPerSecond(int64_t amount, const v1::TimeRange& range) {
  return std::llround(static_cast<double>(amount) * 1e9 /
                      static_cast<double>(render::LengthNs(range) + 1));
}

}  // namespace jvmtap::cli

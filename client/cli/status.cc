#include "absl/strings/str_cat.h"
#include "client/cli/command.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

std::string Shown(const v1::Statistic& statistic) {
  const int64_t value = statistic.value();
  if (statistic.name().ends_with("_ns")) return render::Duration(value);
  return statistic.name().ends_with("_bytes") ? render::Bytes(value) : render::Count(value);
}

render::Report Describe(const v1::GetStatusResponse& reply, bool for_people) {
  using render::Count;
  const v1::Jvm& jvm = reply.jvm();
  const v1::EventAccount& events = reply.events();
  render::Report report;
  report.text =
      absl::StrCat(Title(jvm), ": ", StateName(jvm), ", Java ", jvm.java_major(), " (",
                   render::Printable(jvm.vm_version()), "), agent ",
                   jvm.agent_version().empty() ? "none" : render::Printable(jvm.agent_version()),
                   ", daemon ", render::Printable(reply.daemon_version()), "\n\n");
  render::Table features{{{"feature"}, {"state"}}, {}};
  for (const v1::Feature& feature : reply.features()) {
    features.rows.push_back({feature.name(), feature.unavailable().empty()
                                                 ? "on"
                                                 : "unavailable: " + feature.unavailable()});
  }
  absl::StrAppend(
      &report.text, render::ToText(features),
      "\nEvents since the JVM started: ", Count(events.observed()),
      " observed = ", Count(events.aggregated()), " aggregated + ", Count(events.in_flight()),
      " in flight + ",
      Count(events.dropped_no_buffer() + events.dropped_no_slot() + events.dropped_in_transit()),
      " dropped\n\n");
  report.table.columns = {{"statistic"}, {"value", render::Unit::kNumber}};
  for (const v1::Statistic& statistic : reply.statistics()) {
    report.table.rows.push_back(
        {statistic.name(), for_people ? render::Cell(Shown(statistic)) : statistic.value()});
  }
  std::ranges::sort(report.table.rows);
  report.notes = LossNotes(events);
  return report;
}

absl::Status RunStatus(const Invocation& invocation) {
  v1::GetStatusRequest request;
  request.set_jvm(invocation.Value("JVM"));
  const auto reply = invocation.Call<v1::GetStatusResponse>(request);
  if (!reply.ok()) return reply.status();
  invocation.Print(Describe(*reply, invocation.format == render::Format::kTable), *reply,
                   &reply->jvm());

  v1::ResetAgentRequest reset;
  reset.set_jvm(reply->jvm().id());
  reset.set_statistics(invocation.Has("--reset"));
  reset.set_metadata(invocation.Has("--reset-metadata"));
  if (!reset.statistics() && !reset.metadata()) return absl::OkStatus();
  return invocation.Call<v1::ResetAgentResponse>(reset).status();
}

}  // namespace

Command StatusCommand() {
  return {"status",
          "Show what the agent provides, loses and costs",
          {{"--reset", "", "Then start the statistics again from zero"},
           {"--reset-metadata", "",
            "Then make the agent forget the methods and stacks that it has sent"},
           JvmArgument()},
          "  jvmtap status shop\n  jvmtap status shop --reset\n",
          RunStatus};
}

}  // namespace jvmtap::cli

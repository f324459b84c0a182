#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_join.h"
#include "client/cli/command.h"
#include "client/cli/fleet_query.h"

namespace jvmtap::cli {
namespace {

using render::Unit;

render::Table PsTable() {
  return {{{"name"},
           {"pid", Unit::kNumber},
           {"host_pid", Unit::kNumber},
           {"id"},
           {"state"},
           {"java", Unit::kNumber},
           {"uptime", Unit::kNanoseconds},
           {"agent"},
           {"daemon"},
           {"labels"}},
          {}};
}

std::string DaemonVersion(const Client& client, const v1::Jvm& jvm) {
  v1::GetStatusRequest request;
  request.set_jvm(jvm.id());
  const auto status = client.Call<v1::GetStatusResponse>(request);
  return status.ok() ? status->daemon_version() : "unknown";
}

std::vector<render::Cell> PsRow(const v1::Jvm& jvm, const std::string& daemon_version) {
  const std::map<std::string, std::string> labels(jvm.labels().begin(), jvm.labels().end());
  const auto if_known = [](uint32_t number) { return number != 0 ? render::Cell(number) : ""; };
  return {jvm.name(),
          if_known(jvm.pid()),
          if_known(jvm.host_pid()),
          jvm.id().substr(0, 8),
          StateName(jvm),
          if_known(jvm.java_major()),
          google::protobuf::util::TimeUtil::DurationToNanoseconds(jvm.uptime()),
          jvm.agent_version().empty() ? "none" : jvm.agent_version(),
          daemon_version,
          absl::StrJoin(labels, " ", absl::PairFormatter(":"))};
}

absl::Status RunFleetPs(const Invocation& invocation) {
  FleetQuery query(invocation, {}, {});
  std::map<std::string, std::string> versions;
  std::mutex mutex;
  absl::Status status = query.Gather([&](const Client& client, v1::FleetMember& member) {
    std::unique_lock lock(mutex);
    const auto [version, is_new] = versions.try_emplace(member.server());
    lock.unlock();
    if (is_new) version->second = DaemonVersion(client, member.jvm());
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  render::Report report{query.Subject() + "\n\n", PsTable(), true, query.Notes()};
  report.table.columns.insert(report.table.columns.begin(), {"server"});
  for (const v1::FleetMember& member : query.report().members()) {
    std::vector<render::Cell>& row =
        report.table.rows.emplace_back(PsRow(member.jvm(), versions[member.server()]));
    row.emplace(row.begin(), member.server());
  }
  invocation.Print(report, query.report(), nullptr);
  return absl::OkStatus();
}

absl::Status RunPs(const Invocation& invocation) {
  if (invocation.servers.size() > 1 || invocation.Has("--all") || invocation.Has("--label"))
    return RunFleetPs(invocation);
  v1::ListJvmsRequest request;
  request.set_page_size(UINT32_MAX);
  const Client client(invocation.server);
  const auto reply = client.Call<v1::ListJvmsResponse>(request);
  if (!reply.ok()) return reply.status();
  render::Report report{"", PsTable(), true, {}};
  const std::string version = reply->jvms().empty() ? "" : DaemonVersion(client, reply->jvms(0));
  for (const v1::Jvm& jvm : reply->jvms()) report.table.rows.push_back(PsRow(jvm, version));
  if (reply->jvms().empty())
    report.notes.emplace_back("no JVM has connected: start one with jvmtap run -- java ...");
  invocation.Print(report, *reply, nullptr);
  return absl::OkStatus();
}

}  // namespace

Command PsCommand() {
  return {.name = "ps",
          .summary = "List the JVMs, running or exited",
          .options = {{"--all", "", "Answer as for several servers, even if there is one"},
                      LabelOption()},
          .examples =
              "  jvmtap ps\n  jvmtap --server 127.0.0.1:7380 ps --format json\n"
              "  jvmtap --server servers.txt ps --label app=shop\n",
          .run = RunPs,
          .takes_many_servers = true};
}

}  // namespace jvmtap::cli

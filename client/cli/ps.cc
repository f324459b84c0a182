#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_join.h"
#include "client/cli/command.h"

namespace jvmtap::cli {
namespace {

using render::Unit;

absl::Status RunPs(const Invocation& invocation) {
  v1::ListJvmsRequest request;
  request.set_page_size(UINT32_MAX);
  const auto reply = invocation.Call<v1::ListJvmsResponse>(request);
  if (!reply.ok()) return reply.status();
  render::Report report;
  report.table.columns = {
      {"name"},  {"pid", Unit::kNumber},  {"host_pid", Unit::kNumber},    {"id"},
      {"state"}, {"java", Unit::kNumber}, {"uptime", Unit::kNanoseconds}, {"agent"},
      {"labels"}};
  for (const v1::Jvm& jvm : reply->jvms()) {
    const std::map<std::string, std::string> labels(jvm.labels().begin(), jvm.labels().end());
    report.table.rows.push_back(
        {jvm.name(), jvm.pid(), jvm.host_pid() != 0 ? render::Cell(jvm.host_pid()) : "",
         jvm.id().substr(0, 8), StateName(jvm), jvm.java_major(),
         google::protobuf::util::TimeUtil::DurationToNanoseconds(jvm.uptime()),
         jvm.agent_version().empty() ? "none" : jvm.agent_version(),
         absl::StrJoin(labels, " ", absl::PairFormatter(":"))});
  }
  if (reply->jvms().empty())
    report.notes.emplace_back("no JVM has connected: start one with jvmtap run -- java ...");
  invocation.Print(report, *reply, nullptr);
  return absl::OkStatus();
}

}  // namespace

Command PsCommand() {
  return {"ps",
          "List the JVMs, running or exited",
          {},
          "  jvmtap ps\n  jvmtap --server 127.0.0.1:7380 ps --format json\n",
          RunPs};
}

}  // namespace jvmtap::cli

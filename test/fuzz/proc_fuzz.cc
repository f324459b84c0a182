// A file of /proc or of a cgroup, or another of the agent's reports: its name, and on the next line
// its text. No figure is negative, and no other file passes for perf data.
#include "daemon/counters/reports.h"
#include "daemon/discovery/process_table.h"
#include "test/fuzz/examined_daemon.h"

namespace jvmtap::fuzz {
namespace {

void CheckProcessParsers(const std::string& text) {
  if (const std::optional<daemon::ProcessStat> stat = daemon::ParseStat(text))
    Require(stat->parent >= 0 && absl::StrContains(text, std::to_string(stat->start_ticks)));
  const pid_t pid = daemon::ParseInnermostPid(text, 1);
  Require(pid == 1 || (pid >= 0 && absl::StrContains(text, "NSpid:")));
  const daemon::JvmMappings mappings = daemon::ParseMaps(text);
  if (mappings.perf_range.empty()) return Require(mappings.perf_path.empty());
  // The range becomes part of a path.
  Require(mappings.has_libjvm && mappings.perf_range.find_first_of("/.") == std::string::npos &&
          mappings.perf_path.starts_with('/') &&
          absl::StrContains(mappings.perf_path, "hsperfdata_") &&
          !absl::StrContains(mappings.perf_path, '\n'));
}

void RunProc(const std::string& input) {
  const std::pair<std::string, std::string> file = absl::StrSplit(input, absl::MaxSplits('\n', 1));
  CheckProcessParsers(file.second);

  static const wire::v1::AgentFrame sound = daemon::ScriptedSecond(1);
  ExaminedDaemon daemon;
  daemon.Greet();
  wire::v1::AgentFrame frame;
  frame.set_perf_data(sound.perf_data());
  *frame.add_memory() = sound.memory(0);
  *frame.mutable_reports() = sound.reports();
  daemon.ReceiveSecond(frame);
  wire::v1::Report& report = *frame.add_reports();
  report.set_name(file.first);
  report.set_text(file.second);
  daemon.ReceiveSecond(frame);
  const auto reply = daemon.Ask<v1::GetCountersResponse>(v1::GetCountersRequest());
  for (const v1::Counter& counter : reply.counters())
    Require(counter.number() >= 0 || absl::StrContains(counter.name(), "remainder"),
            counter.name());
  if (OneIn(16, input)) daemon.Examine();
}

Inputs ProcSeeds(const Session& session) {
  std::map<std::string, std::string> by_name;
  for (const wire::v1::AgentFrame& frame : session) {
    for (const wire::v1::Report& report : frame.reports()) by_name[report.name()] = report.text();
  }
  Inputs seeds = {
      "maps\n7f10-7f18 rw-s 00000000 fe:00 12   /tmp/hsperfdata_app/6 (deleted)\n"
      "7f20-7f28 r-xp 00000000 fe:00 13   /jdk/lib/server/libjvm.so\n"};
  for (const auto& [name, text] : by_name) seeds.push_back(absl::StrCat(name, "\n", text));
  return seeds;
}

const bool kProc = AddTarget("proc", {RunProc, ProcSeeds});

}  // namespace
}  // namespace jvmtap::fuzz

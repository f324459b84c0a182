// Measures start-up, memory and idle CPU beside JFR, and commands beside the JDK's own tools.
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kCommandRounds = 15;
constexpr int kRounds = 3;
// The agent's slowest routine has this period.
constexpr absl::Duration kWindow = absl::Seconds(5);
constexpr char kJfr[] = "-XX:StartFlightRecording";
constexpr char kJfrStarted[] = "Started recording";

// The values of each row of the table, in the order of their first use.
class Figures {
 public:
  void Add(const std::string& row, int decimals, double value) {
    if (!rows_.contains(row)) order_.emplace_back(row, decimals);
    rows_[row].push_back(value);
  }
  void AppendTo(std::vector<Words>& table) const {
    for (size_t i = 0; const auto& [row, decimals] : order_) {
      if (i == table.size()) table.push_back({row});
      table[i++].push_back(MedianAndRange(rows_.at(row), decimals));
    }
  }

 private:
  std::map<std::string, std::vector<double>> rows_;
  std::vector<std::pair<std::string, int>> order_;
};

Words Java(const Jdk& jdk, const Words& arguments) {
  return Join({jdk.Tool("java"), "-XX:NativeMemoryTracking=summary", "-cp", WorkloadClassPath()},
              arguments);
}

// Idle, unless `command` is for a Crowd.
void MeasureMemory(const Jdk& jdk, const std::string& command, Figures& figures) {
  const Rig rig;
  const ScratchDirectory jfr_dir;
  // The heap is all resident in each, so its use makes no difference.
  const Words crowd = {"-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "Crowd", "200", "512", "4"};
  Process bare(Java(jdk, crowd));
  Process tapped(Java(jdk, Join({rig.Agent()}, crowd)));
  Process recorded(
      Java(jdk, Join({kJfr, "-XX:FlightRecorderOptions=repository=" + jfr_dir.path()}, crowd)));
  for (Process* jvm : {&bare, &tapped, &recorded}) {
    jvm->Await("ready");
    if (!command.empty()) jvm->Say(command);
  }
  absl::SleepFor(command.empty() ? absl::Seconds(1) : kWindow + absl::Seconds(1));
  const int64_t waits = rig.Settled().events().aggregated();
  if ((!command.empty() && waits < 1000) || recorded.out().find(kJfrStarted) == std::string::npos)
    throw std::runtime_error("a tool recorded too little");
  const std::string load = command.empty() ? "an idle JVM" : "200 busy threads";
  figures.Add("MB added to " + load + ": jvmtap", 1,
              ResidentMb(tapped.pid()) - ResidentMb(bare.pid()));
  figures.Add("MB added to " + load + ": JFR", 1,
              ResidentMb(recorded.pid()) - ResidentMb(bare.pid()));
}

void MeasureIdleAndCommands(const Jdk& jdk, Figures& figures) {
  Rig rig(DiscoverOwn());
  const pid_t daemon = rig.daemon().pid();
  Process jvm(Java(jdk, {rig.Agent(), "Idle"}));
  absl::SleepFor(absl::Seconds(2));
  const double seconds = absl::ToDoubleSeconds(kWindow);
  for (int round = 0; round < kRounds; ++round) {
    const double agent_ns = ThreadsCpuNs(jvm.pid(), "jvmtap");
    const double daemon_ns = ProcessCpuNs(daemon);
    const double wake_ups = WakeUps(daemon);
    const double bytes = ProcFigure(daemon, "io", "wchar");
    absl::SleepFor(kWindow);
    figures.Add("Idle agent: % of a core", 2,
                (ThreadsCpuNs(jvm.pid(), "jvmtap") - agent_ns) / seconds / 1e7);
    figures.Add("Idle daemon: % of a core", 2, (ProcessCpuNs(daemon) - daemon_ns) / seconds / 1e7);
    figures.Add("Idle daemon: wake-ups a second", 0, (WakeUps(daemon) - wake_ups) / seconds);
    figures.Add("Idle daemon: MB resident", 1, ResidentMb(daemon));
    figures.Add("Idle daemon: MB written in an hour", 0,
                (ProcFigure(daemon, "io", "wchar") - bytes) * 3600 / seconds / (1 << 20));
  }
  const std::string pid = absl::StrCat(jvm.pid());
  const Words cli = {Installed("bin/jvmtap"), "--dir", rig.dir()};
  for (int round = 0; round < kCommandRounds; ++round) {
    figures.Add("ms for `jvmtap stat`", 1, CommandMs(Join(cli, {"stat", "-gc", pid}), "YGC"));
    figures.Add("ms for `jstat`", 0, CommandMs({jdk.Tool("jstat"), "-gc", pid}, "YGC"));
    figures.Add("ms for `jvmtap memory`", 1, CommandMs(Join(cli, {"memory", pid}), "Java Heap"));
    figures.Add("ms for `jcmd VM.native_memory`", 0,
                CommandMs({jdk.Tool("jcmd"), pid, "VM.native_memory"}, "Java Heap"));
  }
}

void MeasureStart(const Jdk& jdk, Figures& figures) {
  const Rig rig;
  const Words run = {Installed("bin/jvmtap"), "--dir", rig.dir(), "run", "--"};
  for (int round = 0; round < kCommandRounds; ++round) {
    const double bare_ms = CommandMs(Java(jdk, {"Idle"}));
    figures.Add("ms for a JVM to start and exit", 1, bare_ms);
    figures.Add("ms added to that: the agent", 1,
                CommandMs(Java(jdk, {rig.Agent(), "Idle"})) - bare_ms);
    figures.Add("ms added to that: `jvmtap run`", 1,
                CommandMs(Join(run, Java(jdk, {"Idle"}))) - bare_ms);
    if (round % 3 == 0)
      figures.Add("ms added to that: JFR", 0,
                  CommandMs(Java(jdk, {kJfr, "Idle"}), kJfrStarted) - bare_ms);
  }
  if (rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size() != 2 * kCommandRounds)
    throw std::runtime_error("not every agent reported");
}

void Run() {
  Words headings = {""};
  std::vector<Words> table;
  for (const Jdk& jdk : Jdks(17)) {
    if (jdk.major == 21) continue;
    Figures figures;
    for (const char* command : {"", "steady 2000"}) {
      for (int round = 0; round < kRounds; ++round) MeasureMemory(jdk, command, figures);
    }
    MeasureStart(jdk, figures);
    MeasureIdleAndCommands(jdk, figures);
    headings.push_back(absl::StrCat("JDK ", jdk.major));
    figures.AppendTo(table);
  }
  PrintHeadings(headings);
  for (const Words& row : table) PrintCells(row);
}

}  // namespace
}  // namespace jvmtap::rig

int main() { return jvmtap::rig::RunBenchmark(jvmtap::rig::Run); }

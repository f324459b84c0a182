// Measures start-up, memory and idle CPU, and how long commands take beside the JDK's own tools.
#include <re2/re2.h>
#include <sys/wait.h>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

double MedianMs(const Words& command) {
  std::vector<double> times;
  for (int i = 0; i < 15; ++i) {
    const absl::Time start = absl::Now();
    Process process(command);
    process.Say("exit");
    siginfo_t ended{};
    waitid(P_PID, process.pid(), &ended, WEXITED | WNOWAIT);
    times.push_back(absl::ToDoubleMilliseconds(absl::Now() - start));
    if (process.Finish() != 0) throw std::runtime_error(command[0] + " failed: " + process.err());
  }
  return Median(times);
}

double RssMb(pid_t pid) {
  double kilobytes = 0;
  RE2::PartialMatch(ReadFile("/proc/" + std::to_string(pid) + "/status"), R"(VmRSS:\s+(\d+))",
                    &kilobytes);
  return kilobytes / 1024;
}

void Measure(const Jdk& jdk) {
  Rig rig;
  const Words java = {jdk.Tool("java"), "-XX:NativeMemoryTracking=summary", "-cp",
                      WorkloadClassPath()};
  Process bare(Join(java, {"Idle"}));
  Process tapped(Join(java, {rig.Agent(), "Idle"}));
  absl::SleepFor(absl::Seconds(2));
  const auto cpu = [&] {
    return std::pair(ProcessCpuNs(tapped.pid()) - ProcessCpuNs(bare.pid()),
                     ProcessCpuNs(rig.daemon().pid()));
  };
  const auto [agent_before, daemon_before] = cpu();
  absl::SleepFor(absl::Seconds(10));
  const auto [agent_after, daemon_after] = cpu();
  absl::PrintF(
      "JDK %d, idle: the agent adds %.1f MB and %.2f%% of a core; the daemon takes %.1f MB and "
      "%.2f%%\n",
      jdk.major, RssMb(tapped.pid()) - RssMb(bare.pid()), (agent_after - agent_before) / 1e8,
      RssMb(rig.daemon().pid()), (daemon_after - daemon_before) / 1e8);

  const std::string pid = std::to_string(tapped.pid());
  const Words cli = {Installed("bin/jvmtap"), "--dir", rig.dir()};
  absl::PrintF("  jvmtap stat %.1f ms, jstat %.1f ms; jvmtap memory %.1f ms, jcmd %.1f ms\n",
               MedianMs(Join(cli, {"stat", "-gc", pid})), MedianMs({jdk.Tool("jstat"), "-gc", pid}),
               MedianMs(Join(cli, {"memory", pid})),
               MedianMs({jdk.Tool("jcmd"), pid, "VM.native_memory"}));
  absl::PrintF("  start and exit: %.1f ms without the agent, %.1f ms with it\n",
               MedianMs(Join(java, {"Idle"})), MedianMs(Join(java, {rig.Agent(), "Idle"})));
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    for (const Jdk& jdk : Jdks(17)) {
      if (jdk.major != 21) Measure(jdk);
    }
  });
}

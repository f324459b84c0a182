// Measures what the agent adds to a young pause of G1, as the application feels it. The JVM is kept
// on one core, because otherwise where its threads happen to run matters far more.
#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kRounds = 21;

double MedianPauseUs(const Jdk& jdk, const std::string& variant) {
  const Rig rig;
  Words command = {"taskset",
                   "-c",
                   "0",
                   jdk.Tool("java"),
                   "-cp",
                   WorkloadClassPath(),
                   "-XX:+UseG1GC",
                   "-Xms64m",
                   "-Xmx64m",
                   "-Xmn8m",
                   "-XX:+AlwaysPreTouch",
                   "Garbage"};
  if (variant != "bare") command.insert(command.end() - 1, rig.Agent());
  Process jvm(command);
  jvm.Await("ready");
  jvm.Say("time 100");
  jvm.Await("median-pause");
  if (variant == "detailed")
    OutputOf({Installed("bin/jvmtap"), "--dir", rig.dir(), "gc", "--detail", "1h"});
  jvm.Say("time 200");
  return static_cast<double>(jvm.AwaitNumber("median-pause")) / 1e3;
}

void Compare(const Jdk& jdk) {
  std::map<std::string, std::vector<double>> added_us;
  std::vector<double> bare_us;
  for (int round = 0; round < kRounds; ++round) {
    bare_us.push_back(MedianPauseUs(jdk, "bare"));
    added_us["by default"].push_back(MedianPauseUs(jdk, "default") - bare_us.back());
    if (jdk.major > 8 && round % 5 == 0)
      added_us["with each worker's times"].push_back(MedianPauseUs(jdk, "detailed") -
                                                     bare_us.back());
  }
  absl::PrintF("JDK %2d: %.0f us without the agent", jdk.major, Median(bare_us));
  for (auto& [variant, values] : added_us) {
    std::ranges::sort(values);
    absl::PrintF("; %+.0f (%+.0f to %+.0f) %s", Median(values), values[values.size() / 4],
                 values[values.size() * 3 / 4], variant);
  }
  absl::PrintF("\n");
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    absl::PrintF("Young pause of G1: median (quartiles) over %d pairs of runs of 200 pauses\n",
                 kRounds);
    for (const Jdk& jdk : Jdks()) Compare(jdk);
  });
}

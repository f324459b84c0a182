// Measures what the agent adds to a young pause of G1, as the application feels it. The JVMs are
// kept on one core, because otherwise where their threads happen to run matters far more, and take
// short turns, so that a change in the machine's speed falls on all of them.
#include <algorithm>

#include "absl/strings/str_format.h"
#include "jvmtap/v1/gc.pb.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

// Two JVMs differ by more than two turns do.
constexpr int kRounds = 45;
constexpr int kTurns = 5;

std::unique_ptr<Process> StartGarbage(const Jdk& jdk, const Words& agent) {
  auto jvm = std::make_unique<Process>(
      Join(Join({"taskset", "-c", "0", jdk.Tool("java"), "-cp", WorkloadClassPath(), "-XX:+UseG1GC",
                 "-Xms64m", "-Xmx64m", "-Xmn8m", "-XX:+AlwaysPreTouch"},
                agent),
           {"Garbage"}));
  jvm->Say("time 100");
  jvm->Await("median-pause");
  return jvm;
}

double MedianPauseUs(Process& jvm) {
  jvm.Say("time 21");
  return static_cast<double>(jvm.AwaitNumber("median-pause")) / 1e3;
}

void Compare(const Jdk& jdk) {
  std::vector<double> bare_us;
  // By default, and with each worker's times.
  std::vector<std::vector<double>> added_us(jdk.major > 8 ? 2 : 1);
  for (int round = 0; round < kRounds; ++round) {
    const Rig rig;
    const auto bare = StartGarbage(jdk, {});
    std::vector<std::unique_ptr<Process>> tapped;
    tapped.push_back(StartGarbage(jdk, {rig.Agent("name=plain")}));
    if (added_us.size() > 1 && round % 9 == 0) {
      tapped.push_back(StartGarbage(jdk, {rig.Agent("name=detailed")}));
      OutputOf({Installed("bin/jvmtap"), "--dir", rig.dir(), "gc", "detailed", "--detail", "1h"});
    }
    std::vector<std::vector<double>> differences(tapped.size());
    for (int turn = 0; turn < kTurns; ++turn) {
      bare_us.push_back(MedianPauseUs(*bare));
      for (size_t i = 0; i < tapped.size(); ++i)
        differences[i].push_back(MedianPauseUs(*tapped[i]) - bare_us.back());
    }
    for (size_t i = 0; i < tapped.size(); ++i) added_us[i].push_back(Median(differences[i]));
    v1::GetGcRequest request;
    request.set_jvm("plain");
    rig.Settled("plain");
    if (rig.Call<v1::GetGcResponse>(request).total().count() < int64_t{kTurns} * 21)
      throw std::runtime_error("the pauses were not recorded");
  }
  absl::PrintF("| %d | %.0f |", jdk.major, Median(bare_us));
  for (std::vector<double>& values : added_us) {
    std::ranges::sort(values);
    absl::PrintF(" %.0f (%.0f to %.0f) |", Median(values), values[values.size() / 4],
                 values[values.size() * 3 / 4]);
  }
  absl::PrintF("\n");
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    absl::PrintF("Young pause of G1 in us: median (quartiles) over %d sets of JVMs\n\n", kRounds);
    absl::PrintF("| JDK | Without the agent | Added by default | Added with `gc --detail` |\n");
    absl::PrintF("|---|---|---|---|\n");
    for (const Jdk& jdk : Jdks()) Compare(jdk);
  });
}

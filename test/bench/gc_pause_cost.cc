// Measures what the agent adds to a young pause of G1. The JVM's own counter of time at safepoints
// is read from outside, so that a JVM without the agent is measured in the same way.
#include <map>

#include "absl/strings/str_format.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kRounds = 15;

void Compare(const Jdk& jdk) {
  const Rig rig(DiscoverOwn());
  // All three JVMs live at once and take turns, so that the machine's moods fall on all alike.
  std::map<std::string, std::unique_ptr<Process>> jvms;
  for (const std::string name : {"bare", "default", "detailed"}) {
    Words command = {jdk.Tool("java"), "-cp",      WorkloadClassPath(),
                     "-XX:+UseG1GC",   "-Xms128m", "-Xmx128m",
                     "-Xmn8m",         "Garbage"};
    if (name != "bare") command.insert(command.begin() + 1, rig.Agent());
    if (name == "detailed" && jdk.major == 8) continue;
    Process& jvm = *(jvms[name] = std::make_unique<Process>(command));
    jvm.Await("ready");
    rig.Settled(std::to_string(jvm.pid()));
    if (name == "detailed") rig.Cli({"gc", std::to_string(jvm.pid()), "--detail", "1h"});
  }
  std::map<std::string, v1::SafepointTotals> totals;
  std::map<std::string, std::vector<double>> means_us;
  for (int round = 0; round <= kRounds; ++round) {
    for (const auto& [name, jvm] : jvms) {
      jvm->Say("churn 1000");
      jvm->Await("ready");
    }
    rig.Settled(std::to_string(jvms["bare"]->pid()));
    for (const auto& [name, jvm] : jvms) {
      v1::GetSafepointsRequest request;
      request.set_jvm(std::to_string(jvm->pid()));
      const v1::SafepointTotals before =
          std::exchange(totals[name], rig.Call<v1::GetSafepointsResponse>(request).totals());
      const auto stopped_ns = static_cast<double>(totals[name].stopped_ns() - before.stopped_ns());
      if (round > 0)
        means_us[name].push_back(stopped_ns / 1e3 /
                                 static_cast<double>(totals[name].count() - before.count()));
    }
  }
  const double bare_us = Median(means_us["bare"]);
  absl::PrintF("JDK %2d: %.0f us without the agent; added: %+.0f by default", jdk.major, bare_us,
               Median(means_us["default"]) - bare_us);
  if (jvms.contains("detailed"))
    absl::PrintF(", %+.0f with each worker's times", Median(means_us["detailed"]) - bare_us);
  absl::PrintF("\n");
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    absl::PrintF("Mean young pause of G1: median of %d rounds of about 140 pauses\n", kRounds);
    for (const Jdk& jdk : Jdks()) Compare(jdk);
  });
}

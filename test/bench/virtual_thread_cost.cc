// Measures what the agent adds to each switch of a virtual thread, when nothing contends.
#include <map>

#include "absl/strings/str_format.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

void Compare(const Jdk& jdk, const char* yields) {
  const Rig rig;
  const std::pair<const char*, Words> tools[] = {
      {"no agent", {}},
      {"jvmtap", {rig.Agent()}},
      {"virtual-threads=on", {rig.Agent("virtual-threads=on")}}};
  std::map<std::string, std::vector<double>> costs;
  for (int round = 0; round < 3; ++round) {
    for (const auto& [name, options] : tools) {
      costs[name].push_back(
          CpuNsPerItem(jdk, Join(options, {"VirtualSwitches", yields, "0"}), 500'000));
    }
  }
  absl::PrintF("JDK %d, %3s switches per thread:", jdk.major, yields);
  for (const auto& [name, options] : tools) absl::PrintF("  %s %.0f", name, Median(costs[name]));
  absl::PrintF("\n");
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    absl::PrintF("CPU per switch of a virtual thread in ns: median of 3 runs\n");
    for (const Jdk& jdk : Jdks(21)) {
      for (const char* yields : {"100", "1"}) Compare(jdk, yields);
    }
  });
}

// Measures the CPU that the whole JVM process spends per recorded wait, for jvmtap and its peers in
// turn, and checks that each of them recorded the waits that it is charged for.
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kRounds = 3;
constexpr int64_t kWaits = 500'000;
constexpr int64_t kAllWaits = kWaits + kWarmUpItems;

struct Case {
  int frames;
  int stacks;
  bool inlining;
};

double Measure(const Jdk& jdk, const Case& load, const Words& tool) {
  return CpuNsPerItem(jdk,
                      Join(tool, {load.inlining ? "-XX:+Inline" : "-XX:-Inline", "ParkLoop",
                                  absl::StrCat(load.frames), absl::StrCat(load.stacks)}),
                      kWaits);
}

void Require(const std::string& tool, int64_t recorded, int64_t least) {
  if (recorded < least)
    throw std::runtime_error(
        absl::StrCat(tool, " recorded only ", recorded, " of ", kAllWaits, " waits"));
}

double MeasureJvmtap(const Jdk& jdk, const Case& load) {
  const Rig rig;
  const double ns = Measure(jdk, load, {rig.Agent()});
  int64_t recorded = 0;
  int stacks = 0;
  const v1::QueryLocksResponse reply = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  for (const v1::LockRow& row : reply.rows()) {
    if (row.waiter().stack().frames_size() != load.frames) continue;
    recorded += row.count();
    ++stacks;
  }
  Require("jvmtap", recorded, kAllWaits);
  if (stacks != load.stacks)
    throw std::runtime_error(absl::StrCat("jvmtap saw ", stacks, " stacks"));
  return ns;
}

// For a peer that writes a flight recording to the file in `option`, which ends with "=".
double MeasurePeer(const std::string& name, const Jdk& jdk, const Case& load, Words options) {
  const ScratchDirectory dir;
  const std::string file = dir.path() + "/recording.jfr";
  options.back() += file;
  const double ns = Measure(jdk, load, options);
  int64_t recorded = 0;
  RE2::PartialMatch(OutputOf({jdk.Tool("jfr"), "summary", file}), R"(jdk\.ThreadPark\s+(\d+))",
                    &recorded);
  Require(name, recorded, kAllWaits * 99 / 100);
  return ns;
}

void Compare(const Jdk& jdk, const Case& load) {
  const char* async_profiler = std::getenv("JVMTAP_ASYNC_PROFILER");
  std::vector<double> bare;
  std::map<std::string, std::vector<double>> costs;
  for (int round = 0; round < kRounds; ++round) {
    bare.push_back(Measure(jdk, load, {}));
    costs["jvmtap"].push_back(MeasureJvmtap(jdk, load));
    costs["JFR"].push_back(MeasurePeer("JFR", jdk, load,
                                       {"-XX:StartFlightRecording=settings=none,+jdk.ThreadPark#"
                                        "enabled=true,+jdk.ThreadPark#stackTrace=true,"
                                        "+jdk.ThreadPark#threshold=0ms,filename="}));
    if (async_profiler != nullptr) {
      costs["async-profiler"].push_back(
          MeasurePeer("async-profiler", jdk, load,
                      {absl::StrCat("-agentpath:", async_profiler, "=start,lock=0,jfr,file=")}));
    }
  }
  const double base = Median(bare);
  double cheapest_peer = 1e18;
  std::string line = absl::StrFormat("JDK %d, %d frames, %3d stacks, inlining %-3s:", jdk.major,
                                     load.frames, load.stacks, load.inlining ? "on" : "off");
  for (const auto& [tool, values] : costs) {
    absl::StrAppendFormat(&line, "  %s %.0f (%.0f-%.0f)", tool, Median(values) - base,
                          std::ranges::min(values) - base, std::ranges::max(values) - base);
    if (tool != "jvmtap") cheapest_peer = std::min(cheapest_peer, Median(values) - base);
  }
  absl::PrintF("%s  ratio %.2f\n", line, (Median(costs["jvmtap"]) - base) / cheapest_peer);
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    absl::PrintF(
        "CPU added per recorded wait in ns: median (range) of %d runs; ratio to the cheapest "
        "peer\n",
        kRounds);
    for (const Jdk& jdk : Jdks(17)) {
      if (jdk.major == 21) continue;
      for (const Case& load : {Case{60, 1, true}, Case{60, 512, true}, Case{60, 512, false}})
        Compare(jdk, load);
    }
  });
}

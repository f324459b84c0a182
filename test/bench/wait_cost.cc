// Measures the CPU that the whole JVM process spends per recorded wait, for jvmtap and its peers in
// turn, and checks that each of them recorded the waits that it is charged for.
#include <re2/re2.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/rig/rig.h"

namespace jvmtap::rig {
namespace {

constexpr int kRounds = 5;
constexpr int kWarmUps = 3;
constexpr int64_t kWarmUpWaits = 100'000;
constexpr int64_t kWaits = 1'000'000;
constexpr int64_t kAllWaits = kWarmUps * kWarmUpWaits + kWaits;

struct Case {
  int frames;
  int stacks;
  bool inlining;
};

double CpuNs(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(pid, &clock);
  clock_gettime(clock, &time);
  return absl::ToDoubleNanoseconds(absl::DurationFromTimespec(time));
}

// Runs the load with a tool's JVM options, and gives the CPU per wait.
double Measure(const Jdk& jdk, const Case& load, const Words& tool) {
  Process jvm(Join(Join({jdk.Tool("java"), load.inlining ? "-XX:+Inline" : "-XX:-Inline"}, tool),
                   {"-cp", WorkloadClassPath(), "ParkLoop", absl::StrCat(load.frames),
                    absl::StrCat(load.stacks)}));
  // The pause lets background threads finish, so that their work falls into the right phase.
  const auto run = [&](int64_t waits) {
    jvm.Say(absl::StrCat(waits));
    jvm.Await("ready");
    absl::SleepFor(absl::Milliseconds(200));
    return CpuNs(jvm.pid());
  };
  jvm.Await("ready");
  double before_ns = 0;
  for (int i = 0; i < kWarmUps; ++i) before_ns = run(kWarmUpWaits);
  const double ns = (run(kWaits) - before_ns) / kWaits;
  if (jvm.Finish() != 0) throw std::runtime_error("the load failed: " + jvm.out() + jvm.err());
  return ns;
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

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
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
  std::fflush(stdout);
}

}  // namespace
}  // namespace jvmtap::rig

int main() try {
  using namespace jvmtap::rig;
  absl::PrintF(
      "CPU added per recorded wait in ns: median (range) of %d runs; ratio to the cheapest peer\n",
      kRounds);
  for (const Jdk& jdk : Jdks(17)) {
    if (jdk.major == 21) continue;
    for (const Case& load : {Case{60, 1, true}, Case{60, 512, true}, Case{60, 512, false}})
      Compare(jdk, load);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

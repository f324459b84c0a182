// Measures the time that recording adds from one thread's release of a lock until the next has it,
// which includes all that the agent does while the lock is held. Two JVMs differ by more than that,
// so the events are switched off and on in one.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "jvmtap/v1/events.pb.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kWarmUpTurns = 10;
constexpr int kPairs = 101;
constexpr int64_t kWaitsPerTurn = 2000;

double GapNs(const Rig& rig, Process& jvm, bool recorded) {
  v1::SetEventDefaultsRequest request;
  for (const char* kind : {"monitor-wait", "lock-wait"})
    recorded ? request.add_reset(kind) : request.add_disable(kind);
  rig.Call<v1::SetEventDefaultsResponse>(request);
  jvm.Say(absl::StrCat(kWaitsPerTurn));
  const double gap_ns = std::stod(jvm.Await("gap"));
  jvm.Await("ready");
  return gap_ns;
}

Words Measure(const Jdk& jdk, const char* kind) {
  const Rig rig;
  // On two cores, a hand-over takes whatever the threads spend on spinning.
  Process jvm({"taskset", "-c", "0", jdk.Tool("java"), "-XX:+UseG1GC", "-cp", WorkloadClassPath(),
               rig.Agent(), "ParkLoop", "60", "512", kind});
  jvm.Await("ready");
  rig.Settled();
  for (int turn = 0; turn < kWarmUpTurns; ++turn) GapNs(rig, jvm, true);
  std::vector<double> bare_ns;
  std::vector<double> added_ns;
  for (int pair = 0; pair < kPairs; ++pair) {
    bare_ns.push_back(GapNs(rig, jvm, false));
    added_ns.push_back(GapNs(rig, jvm, true) - bare_ns.back());
  }
  const double turns = static_cast<double>(rig.Locks({}).total().count()) / kWaitsPerTurn;
  if (std::abs(turns - (kWarmUpTurns + kPairs)) > 1)
    throw std::runtime_error(absl::StrCat("the waits of ", turns, " turns were recorded"));
  std::ranges::sort(added_ns);
  return {absl::StrFormat("%.0f", Median(bare_ns)),
          absl::StrFormat("%.0f (%.0f to %.0f)", Median(added_ns), added_ns[kPairs / 4],
                          added_ns[kPairs * 3 / 4])};
}

void Run() {
  PrintHeadings({"JDK", "A monitor", "Added", "A ReentrantLock", "Added"});
  for (const Jdk& jdk : Jdks())
    PrintCells(
        Join(Join({absl::StrCat(jdk.major)}, Measure(jdk, "monitor")), Measure(jdk, "lock")));
}

}  // namespace
}  // namespace jvmtap::rig

int main() { return jvmtap::rig::RunBenchmark(jvmtap::rig::Run); }

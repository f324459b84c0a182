// Measures what owner sampling costs under steady contention, by the JVM's own safepoint counters.
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr absl::Duration kRun = absl::Seconds(10);

struct Reading {
  double stopped_ns, safepoints, agent_cpu_ns, stacks;
};

Reading Read(const Rig& rig) {
  const v1::GetStatusResponse status = rig.Settled();
  const v1::SafepointTotals totals =
      rig.Call<v1::GetSafepointsResponse>(v1::GetSafepointsRequest()).totals();
  return {static_cast<double>(totals.stopped_ns()), static_cast<double>(totals.count()),
          static_cast<double>(StatisticOf(status, "agent_threads_cpu_ns")),
          static_cast<double>(StatisticOf(status, "owner_stacks_taken"))};
}

void Measure(const Jdk& jdk, const Words& workload, const std::string& agent_options) {
  const Rig rig;
  const auto jvm =
      rig.Java(jdk,
               Join({"-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0",
                     "-XX:+UseSerialGC", "-Xmn256m"},
                    workload),
               agent_options);
  jvm->Await("ready");
  jvm->Say("");
  absl::SleepFor(absl::Seconds(2));
  const Reading before = Read(rig);
  const absl::Time start = absl::Now();
  absl::SleepFor(kRun);
  const Reading after = Read(rig);
  const double ns = absl::ToDoubleNanoseconds(absl::Now() - start);
  absl::PrintF(
      "JDK %2d %-7s: %4.0f stacks, %3.0f safepoints, stopped %.3f%% of the time; agent threads "
      "%.2f%% of a core\n",
      jdk.major, workload.back(), after.stacks - before.stacks,
      after.safepoints - before.safepoints, 100 * (after.stopped_ns - before.stopped_ns) / ns,
      100 * (after.agent_cpu_ns - before.agent_cpu_ns) / ns);
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    absl::PrintF("Owner sampling over 10 s of steady contention\n");
    for (const Jdk& jdk : Jdks()) Measure(jdk, {"Holders", "monitor"}, "");
    for (const Jdk& jdk : Jdks(21))
      Measure(jdk, {"Holders", "lock", "virtual"}, "virtual-threads=on");
  });
}

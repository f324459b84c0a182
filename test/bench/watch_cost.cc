// Measures what the agent's option watches=on costs by itself, and what a watch costs while it
// runs.
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kRounds = 3;
constexpr int64_t kManyItems = 2'000'000;

struct WatchCase {
  const char* name;
  Words workload;
  const char* agent_options;
  // The words after jvmtap watch, if any.
  Words watch;
  int64_t items;
};

double MeasureWatch(const Jdk& jdk, const WatchCase& load) {
  const Rig rig;
  const auto jvm = rig.Java(jdk, load.workload, load.agent_options);
  const auto run = [&](int64_t items) {
    const double before_ns = ProcessCpuNs(jvm->pid());
    jvm->Say(absl::StrCat(items));
    jvm->Await("ready");
    return (ProcessCpuNs(jvm->pid()) - before_ns) / static_cast<double>(items);
  };
  jvm->Await("ready");
  run(kWarmUpItems);
  rig.Settled();
  std::optional<Process> cli;
  if (!load.watch.empty()) {
    cli.emplace(Join({Installed("bin/jvmtap"), "--dir", rig.dir(), "watch"},
                     Join(load.watch, {"--summary", "--for", "10m"})));
    Eventually("the watch", [&] { return cli->err().starts_with("subscribed"); });
  }
  run(load.items / 4);
  const double ns = run(load.items);
  if (cli && cli->err().find("gap") != std::string::npos)
    throw std::runtime_error("events were dropped, which is cheaper than recording them");
  return ns;
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  const Words work = {"WatchLoop", "work"};
  const Words throwing = {"-XX:CompileCommand=quiet",
                          "-XX:CompileCommand=dontinline,WatchLoop::fail", "WatchLoop", "throw"};
  const Words parks = {"ParkLoop", "60", "1"};
  const std::vector<WatchCase> cases = {
      {"work", work, "", {}, kManyItems},
      {"work, watches=on", work, "watches=on", {}, kManyItems},
      {"throw", throwing, "", {}, kManyItems / 10},
      {"throw, watches=on", throwing, "watches=on", {}, kManyItems / 10},
      {"wait", parks, "", {}, kManyItems / 10},
      {"wait, watches=on", parks, "watches=on", {}, kManyItems / 10},
      {"work, another field watched", work, "watches=on", {"field", "WatchLoop.untouched"}, 20'000},
      {"work, in other threads",
       work,
       "watches=on",
       {"field", "WatchLoop.total", "--threads", "other"},
       kManyItems},
      {"work, its field watched", work, "watches=on", {"field", "WatchLoop.total"}, 6000},
      {"work, its method watched", work, "watches=on", {"method", "WatchLoop.item"}, 2000}};
  return RunBenchmark([&] {
    absl::PrintF("CPU of the JVM per item in ns, median of %d runs\n", kRounds);
    for (const WatchCase& load : cases) {
      absl::PrintF("%-30s", load.name);
      for (const Jdk& jdk : Jdks()) {
        std::vector<double> costs(kRounds);
        for (double& cost : costs) cost = MeasureWatch(jdk, load);
        absl::PrintF("  JDK %d: %7.0f", jdk.major, Median(costs));
      }
      absl::PrintF("\n");
    }
  });
}

// Measures what accounting for memory and sampling allocations cost the JVM.
#include <filesystem>

#include "absl/strings/str_format.h"
#include "jvmtap/v1/memory.pb.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

void Measure(const Jdk& jdk) {
  Rig rig;
  const auto jvm =
      rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch",
                     "-Xss2m", "Leaks", std::filesystem::absolute("test/e2e/memory/libleaks.so")});
  const auto tell = [&](const std::string& command) {
    jvm->Say(command);
    jvm->Await("ready");
  };
  const auto cli = [&](const Words& words) {
    const Outcome outcome = rig.Cli(Join({"memory"}, words));
    if (outcome.exit_status != 0) throw std::runtime_error(outcome.err);
  };
  const auto cpu_ms = [&](const std::function<void()>& work) {
    std::vector<double> times;
    for (int i = 0; i < 9; ++i) {
      const double before_ns = ProcessCpuNs(jvm->pid());
      work();
      times.push_back((ProcessCpuNs(jvm->pid()) - before_ns) / 1e6);
    }
    return MedianAndRange(times, 1, " ms");
  };
  jvm->Await("ready");
  tell("threads 200");
  rig.Settled();
  PrintHeadings({absl::StrFormat("CPU time on JDK %d", jdk.major), "By default", "While sampled"});
  PrintCells({"All readings of memory", cpu_ms([&] { cli({"--refresh"}); }), ""});
  const auto compare = [&](const Words& kind, const std::string& command, const char* work) {
    const std::string without = cpu_ms([&] { tell(command); });
    cli(Join({"allocations", "--for", "1h", "--no-wait"}, kind));
    const std::string sampled = cpu_ms([&] { tell(command); });
    cli(Join({"allocations", "--stop"}, kind));
    v1::GetAllocationsRequest request;
    request.set_kind(kind.empty() ? v1::ALLOCATION_KIND_HEAP : v1::ALLOCATION_KIND_NATIVE);
    Eventually("samples", [&] {
      return !rig.Call<v1::GetAllocationsResponse>(request).profile().sites().empty();
    });
    PrintCells({work, without, sampled});
  };
  compare({}, "garbage 1024", "1 GB of 1 KB arrays");
  compare({"--native"}, "churn 1024", "1 GB of calloc, realloc and free, 131,072 times each");
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] { Measure(Jdks(11).back()); });
}

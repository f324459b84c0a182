#include "test/bench/measure.h"

#include <algorithm>
#include <cstdio>

#include "absl/time/clock.h"

namespace jvmtap::rig {

double ProcessCpuNs(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(pid, &clock);
  clock_gettime(clock, &time);
  return absl::ToDoubleNanoseconds(absl::DurationFromTimespec(time));
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double CpuNsPerItem(const Jdk& jdk, const Words& arguments, int64_t items) {
  Process jvm(Join({jdk.Tool("java"), "-cp", WorkloadClassPath()}, arguments));
  // The pause lets background threads finish, so that their work falls into the right phase.
  const auto run = [&](int64_t count) {
    jvm.Say(std::to_string(count));
    jvm.Await("ready");
    absl::SleepFor(absl::Milliseconds(200));
    return ProcessCpuNs(jvm.pid());
  };
  jvm.Await("ready");
  run(kWarmUpItems / 2);
  const double before_ns = run(kWarmUpItems / 2);
  const double ns = (run(items) - before_ns) / static_cast<double>(items);
  if (jvm.Finish() != 0) throw std::runtime_error("the load failed: " + jvm.out() + jvm.err());
  return ns;
}

int RunBenchmark(const std::function<void()>& benchmark) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    benchmark();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace jvmtap::rig

// Measures a scrape of /metrics, for an idle JVM and for one whose locks are busy.
#include <re2/re2.h>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

void Measure(const Jdk& jdk, const Words& workload) {
  Rig rig({"--http", "127.0.0.1:0"});
  std::string port;
  RE2::PartialMatch(rig.daemon().err(), R"(HTTP on port (\d+))", &port);
  const auto jvm = rig.Java(jdk, Join({"-XX:NativeMemoryTracking=summary"}, workload));
  jvm->Await("ready");
  jvm->Say("gc");
  const Words curl = {"curl",
                      "-s",
                      "--noproxy",
                      "*",
                      "http://127.0.0.1:" + port + "/metrics",
                      "-w",
                      "%{stderr}%{time_pretransfer} %{time_total}"};
  std::vector<double> times;
  std::string text;
  for (int i = 0; i < 15; ++i) {
    // So that each scrape has new seconds to take in.
    absl::SleepFor(absl::Seconds(2));
    const Outcome scrape = RunToEnd(curl, {"LC_ALL=C"});
    double connected = 0;
    double done = 0;
    if (scrape.exit_status != 0 || !RE2::FullMatch(scrape.err, R"((\S+) (\S+))", &connected, &done))
      throw std::runtime_error("curl failed");
    times.push_back(1000 * (done - connected));
    text = scrape.out;
  }
  absl::PrintF("JDK %d, %s: a scrape of %d series takes %.2f ms, and at worst %.2f ms\n", jdk.major,
               workload[0], std::ranges::count(text, '\n') - std::ranges::count(text, '#'),
               Median(times), std::ranges::max(times));
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    Measure(Jdks().back(), {"Idle"});
    Measure(Jdks().back(), {"Holders", "lock"});
  });
}

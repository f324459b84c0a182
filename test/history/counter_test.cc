#include "test/history/simulated_daemon.h"
#include "test/rig/process.h"

namespace jvmtap::daemon {
namespace {

// Perf data with one number, whose name is a letter.
std::string RegionWith(char name, int64_t value, v1::Variability variability) {
  std::string region(64, '\0');
  region.replace(0, 6, "\xca\xfe\xc0\xc0\1\2");
  for (const auto& [at, byte] : std::map<int, int>{{24, 32},
                                                   {28, 1},
                                                   {32, 32},
                                                   {36, 20},
                                                   {44, 'J'},
                                                   {47, variability},
                                                   {48, 24},
                                                   {52, name}})
    region[at] = static_cast<char>(byte);
  return region.replace(56, 8, reinterpret_cast<const char*>(&value), 8);
}

class CountersOverTime : public testing::Test {
 protected:
  // The counters of perf data and their numbers, as a daemon would have them after a restart.
  std::string AfterRestart() {
    agent.reset();
    daemon.reset();
    daemon.emplace(HistoryOptions{scratch.path()});
    return Now();
  }
  std::string Now() {
    v1::GetCountersRequest request;
    request.add_globs("?");
    const auto reply = daemon->Ask<v1::GetCountersResponse>(request);
    std::string text;
    for (const v1::Counter& counter : reply.counters())
      absl::StrAppend(&text, counter.name(), "=", counter.number());
    return text;
  }

  const rig::ScratchDirectory scratch;
  std::optional<SimulatedDaemon> daemon{HistoryOptions{scratch.path()}};
  std::optional<ScriptedAgent> agent{std::in_place, daemon->registry};
};

TEST_F(CountersOverTime, FollowEveryChangeOfPerfData) {
  int64_t second = 0;
  for (const auto& [name, value, variability] : {std::tuple('a', 1, v1::VARIABILITY_VARIABLE),
                                                 {'a', 2, v1::VARIABILITY_VARIABLE},
                                                 {'b', 3, v1::VARIABILITY_VARIABLE},
                                                 {'c', 4, v1::VARIABILITY_CONSTANT},
                                                 {'c', 5, v1::VARIABILITY_CONSTANT}}) {
    agent->frame.set_perf_data(RegionWith(name, value, variability));
    daemon->Pass(*agent, second++);
    EXPECT_EQ(Now(), absl::StrFormat("%c=%d", name, value));
  }
  EXPECT_EQ(AfterRestart(), "c=5");
}

TEST_F(CountersOverTime, HaveTheOldestReadingWhenItCameLateAndIsInCoarseBuckets) {
  for (int64_t second = 21; second < 700; ++second) daemon->Pass(*agent, second);
  EXPECT_EQ(daemon->registry.List()[0]->counters.OldestTimeNs(), kStartNs + 22 * kSecondNs - 1);
}

TEST_F(CountersOverTime, HaveASteadyRateOfCpuThoughSomeSecondsHaveNoReport) {
  for (int64_t second = 0; second < 12; ++second) {
    if (second % 4 != 3) {
      wire::v1::Report& report = *agent->frame.add_reports();
      report.set_name("stat");
      report.set_text(absl::StrCat("1 (java) S 0 0 0 0 0 0 0 0 0 0 ", second * 50, " 0"));
    }
    daemon->Pass(*agent, second);
  }
  v1::GetSeriesRequest request;
  request.add_globs("jvmtap.process.user_cpu_ns");
  const auto reply = daemon->Ask<v1::GetSeriesResponse>(request);
  ASSERT_EQ(reply.series_size(), 1);
  const auto& values = reply.series(0).values();
  ASSERT_EQ(values.size(), 12);
  EXPECT_THAT(std::vector(values.begin() + 1, values.end()), testing::Each(0.5 * kSecondNs));
}

}  // namespace
}  // namespace jvmtap::daemon

#include "daemon/counters/reports.h"
#include "daemon/discovery/process_table.h"
#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

using Numbers = std::map<std::string, int64_t>;

Numbers After(const std::vector<std::pair<std::string, std::string>>& reports) {
  CounterHistory history(0);
  for (const auto& [name, text] : reports) ApplyReport(name, text, history);
  history.Record(1);
  Numbers numbers;
  for (const v1::Counter& counter :
       history.Read({0, 1}, [](const std::string&) { return true; }).counters) {
    numbers[counter.name().substr(counter.name().find('.') + 1)] = counter.number();
  }
  return numbers;
}

TEST(Reports, OfBothCgroupVersionsGiveTheSameCounters) {
  const Numbers expected = {{"cgroup.cpu.periods", 9},
                            {"cgroup.cpu.throttled_periods", 4},
                            {"cgroup.cpu.throttled_ns", 7000},
                            {"cgroup.cpu.quota_ns", 50'000'000},
                            {"cgroup.cpu.period_ns", 100'000'000},
                            {"cgroup.memory.limit_bytes", 4096}};
  EXPECT_EQ(After({{"cpu.stat", "usage_usec 1\nnr_periods 9\nnr_throttled 4\nthrottled_usec 7\n"},
                   {"cpu.max", "50000 100000\n"},
                   {"memory.max", "4096\n"}}),
            expected);
  EXPECT_EQ(After({{"cpu.stat", "nr_periods 9\nnr_throttled 4\nthrottled_time 7000\n"},
                   {"cpu.stat", "usage_usec 1\n"},
                   {"cpu.cfs_quota_us", "50000\n"},
                   {"cpu.cfs_period_us", "100000\n"},
                   {"memory.limit_in_bytes", "4096\n"}}),
            expected);
}

TEST(Reports, HaveNoCounterForALimitThatIsLifted) {
  EXPECT_EQ(
      After({{"memory.max", "4096\n"}, {"memory.max", "max\n"}, {"cpu.cfs_quota_us", "-1\n"}}),
      Numbers());
  EXPECT_EQ(After({{"memory.limit_in_bytes", "9223372036854771712\n"}}), Numbers());
}

constexpr char kStat[] = "77 (a) S 1 (b) R 5 77 77 0 -1 0 0 0 0 0 12 34 0 0 20 0 19 0 4242 0 0\n";

TEST(Reports, AndProcessesAreNotMisledByACommandsName) {
  EXPECT_EQ(After({{"stat", kStat}}), (Numbers{{"process.user_cpu_ns", 120 * kMs},
                                               {"process.system_cpu_ns", 340 * kMs},
                                               {"process.threads", 19}}));
  EXPECT_EQ(ParseStat(kStat)->parent, 5);
  EXPECT_EQ(ParseStat(kStat)->start_ticks, 4242);
  EXPECT_EQ(ParseStat(""), std::nullopt);
}

TEST(Processes, HaveTheirInnermostPidWhereTheKernelGivesOne) {
  EXPECT_EQ(ParseInnermostPid("Pid:\t900\nNSpid:\t900\t31\t1\nNSpgid:\t7\n", 900), 1);
  EXPECT_EQ(ParseInnermostPid("NSpid:\t900\n", 5), 900);
  EXPECT_EQ(ParseInnermostPid("Pid:\t900\n", 900), 900);
}

TEST(Processes, OwnOnlyThePerfDataThatTheyWrite) {
  const JvmMappings mappings = ParseMaps(
      "7f00-7f08 r--s 00000000 fe:00 11   /tmp/hsperfdata_other/5\n"
      "7f10-7f18 rw-s 00000000 fe:00 12   /tmp/hsperfdata_a b/6 (deleted)\n"
      "7f20-7f28 r-xp 00000000 fe:00 13   /jdk/lib/server/libjvm.so\n");
  EXPECT_EQ(std::tuple(mappings.perf_path, mappings.perf_range, mappings.perf_inode),
            std::tuple("/tmp/hsperfdata_a b/6", "7f10-7f18", 12));
}

using Log = Scripted;

TEST_F(Log, MayBeCutAnywhereAndHoldLinesThatAreUnknown) {
  const auto line = [](int64_t ms, const std::string& rest) {
    return "[" + std::to_string(kStartNs + ms * kMs) + "ns][gc" + rest + "\n";
  };
  const std::string log =
      line(100, ",age] GC(0) Desired survivor size 1 bytes, new threshold 2 (max threshold 15)") +
      line(100, ",age] GC(0) - age   1:       1000 bytes,       1000 total") +
      line(100, ",age] GC(0) - age   2:        500 bytes,       1500 total") +
      line(100, "    ] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 30M->10M(64M) 2,500ms") +
      line(101, "    ] GC(0) Something new \xff") + "no decorations\n" +
      line(602, ",age] GC(1) Desired survivor size 1 bytes, new threshold 2 (max threshold 15)") +
      line(602, ",age] GC(1) - age   2:        250 bytes,        250 total") +
      line(602,
           "    ] GC(1) Pause Young (Mixed) (System.gc()) (Evacuation Failure: Allocation) "
           "60M->10M(64M) 2.000ms");
  for (size_t at = 0; at < log.size(); at += 7) {
    agent.frame.set_log(log.substr(at, 7));
    agent.Send(900 * kMs);
  }
  v1::GetGcResponse reply;
  ASSERT_EQ(calls.Call(v1::GetGcRequest(), reply), absl::OkStatus());
  EXPECT_EQ(reply.unknown_log_lines(), 2);
  EXPECT_EQ(reply.total().total_ns(), 4'500'000);
  EXPECT_EQ(reply.allocated_bytes_per_second(), 100 << 20);
  const v1::GcPause& last = reply.pauses(0);
  EXPECT_EQ(std::tuple(last.kind(), last.cause(), last.evacuation().failures()),
            std::tuple("Young (Mixed)", "System.gc()", 1));
  // What was two collections old has been promoted, which says nothing about its survival.
  ASSERT_EQ(last.evacuation().ages_size(), 1);
  EXPECT_EQ(last.evacuation().ages(0).survival(), 0.25);
}

class Pauses : public Scripted {
 protected:
  void Line(int64_t ms, const std::string& tags, const std::string& text) {
    absl::StrAppendFormat(agent.frame.mutable_log(), "[%dns][%s] %s\n", kStartNs + ms * kMs, tags,
                          text);
  }
  v1::GetGcResponse After(int64_t ms) {
    agent.Send(ms * kMs);
    return calls.Call<v1::GetGcResponse>(v1::GetGcRequest()).value();
  }
};

TEST_F(Pauses, ThatOnlyMetPinnedObjectsHadRoom) {
  Line(100, "gc",
       "GC(0) Pause Young (Normal) (G1 Evacuation Pause) (Evacuation Failure: Pinned) 9M->1M(9M) "
       "1.0ms");
  EXPECT_EQ(After(200).evacuation().failures(), 0);
  Line(300, "gc",
       "GC(1) Pause Young (Normal) (G1 Evacuation Pause) (Evacuation Failure: Allocation / Pinned) "
       "9M->1M(9M) 1.0ms");
  EXPECT_EQ(After(400).evacuation().failures(), 1);
}

TEST_F(Pauses, HaveTheirWorkersComparedOneByOne) {
  int id = 0;
  const auto imbalance_with = [&](const std::string& workers) {
    const std::string gc = absl::StrFormat("GC(%d) ", ++id);
    Line(100 * id, "gc,phases", gc + "   Object Copy (ms): Min: 1.0");
    Line(100 * id, "gc,phases,task", gc + workers);
    Line(100 * id, "gc", gc + "Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(9M) 1.0ms");
    return After(100 * id).evacuation().worker_imbalance();
  };
  EXPECT_EQ(imbalance_with("2.0 2.0"), 0);
  EXPECT_EQ(imbalance_with("2.0 2.0 2.0 2.0"), 0);
  imbalance_with("3.0 1.0");
  EXPECT_EQ(imbalance_with("1.0 3.0"), 0.25);
}

TEST_F(Pauses, ThatTheAgentKeptAfterAGapAreShownAndStaySoWhenTurnedOff) {
  agent.frame.set_log_gap(true);
  agent.YoungPause(20 * kSecondNs, 1000);
  const v1::GetGcResponse reply = After(60'000);
  EXPECT_EQ(reply.total().count(), 1);
  EXPECT_EQ(reply.range().since().seconds(), kWallStartSeconds + 20);

  for (const auto feature : {wire::v1::FEATURE_GC_LOG, wire::v1::FEATURE_GC_SNAPSHOTS}) {
    wire::v1::Shortfall& shortfall = *agent.frame.mutable_shortfalls()->add_items();
    shortfall.set_feature(feature);
    shortfall.set_reason("off");
  }
  EXPECT_EQ(After(61'000).total().count(), 1);
  EXPECT_EQ(After(90'000).missing(0).unavailable(), "off");
  EXPECT_EQ(After(90'000).range().until().seconds(), kWallStartSeconds + 61);
  v1::GetGcRequest later;
  later.mutable_range()->mutable_since()->set_seconds(kWallStartSeconds + 70);
  EXPECT_TRUE(absl::IsFailedPrecondition(calls.Call<v1::GetGcResponse>(later).status()));
}

}  // namespace
}  // namespace jvmtap::daemon

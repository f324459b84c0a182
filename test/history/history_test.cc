#include <google/protobuf/util/time_util.h>

#include <deque>
#include <fstream>
#include <random>

#include "daemon/history/sqlite.h"
#include "test/history/simulated_daemon.h"
#include "test/rig/process.h"

namespace jvmtap::daemon {
namespace {

using testing::HasSubstr;

Interval SinceStart(const v1::TimeRange& range) {
  const auto convert = [](const auto& time) {
    return google::protobuf::util::TimeUtil::TimestampToNanoseconds(time) -
           kWallStartSeconds * kSecondNs;
  };
  return {convert(range.since()), convert(range.until())};
}

// Plays random waits and pauses, and keeps every one to compare answers with.
class Recorded : public testing::Test {
 protected:
  void Start() {
    agent.reset();
    daemon.reset();
    daemon.emplace(options);
  }
  void Connect() {
    agent.emplace(daemon->registry, 'a', "app", second == 0 ? 0 : second * kSecondNs - 1);
  }

  void Play(int64_t seconds, int waits_per_second = 3, int stacks = 20) {
    for (const int64_t end = second + seconds; second < end; ++second) {
      for (int i = 0; i < waits_per_second; ++i) {
        const int64_t end_ns =
            second * kSecondNs + static_cast<int64_t>(random() % (kSecondNs - 2));
        const int64_t longest_ns = random() % 200 == 0 ? 100 * kSecondNs : 50 * kMs;
        const int64_t duration_ns =
            static_cast<int64_t>(random() % std::min(longest_ns, end_ns + 1));
        waits.push_back({static_cast<int64_t>(1 + random() % (10 * waits_per_second)),
                         end_ns - duration_ns, duration_ns,
                         "app/Shop.m" + std::to_string(random() % stacks)});
        agent->Ended(waits.back());
      }
      pauses.emplace_back(second * kSecondNs + 500 * kMs, 1 + random() % 20'000);
      agent->YoungPause(pauses.back().first, pauses.back().second);
      agent->Gauge("second", second);
      daemon->Pass(*agent, second);
      most_bytes = std::max(most_bytes, BytesIn(options.data_dir));
    }
  }

  // Checks each kind of answer against what was played in the range that it says it covers, and
  // returns that of the locks.
  Interval Check(int64_t since, int64_t until) {
    SCOPED_TRACE(testing::Message() << since << " to " << until << " at " << second);
    v1::QueryLocksRequest by_stack;
    by_stack.add_group_by(v1::LOCK_KEY_WAITER_STACK);
    const auto locks = daemon->Ask<v1::QueryLocksResponse>(by_stack, since, until);
    const Interval covered = SinceStart(locks.range());
    std::vector<int64_t> durations;
    int64_t total_ns = 0;
    for (const ScriptedWait& wait : waits) {
      const int64_t end_ns = wait.start_ns + wait.duration_ns;
      total_ns += std::max<int64_t>(
          0, std::min(end_ns, covered.until_ns) - std::max(wait.start_ns, covered.since_ns));
      if (end_ns >= covered.since_ns && end_ns < covered.until_ns)
        durations.push_back(wait.duration_ns);
    }
    std::ranges::sort(durations);
    EXPECT_EQ(std::tuple(locks.total().count(), locks.total().max_ns()),
              std::tuple(std::ssize(durations), durations.back()));
    // A bundle ends a nanosecond before its last bucket does.
    EXPECT_NEAR(locks.total().total_ns(), total_ns, 5);
    const auto median = static_cast<double>(durations[(durations.size() - 1) / 2]);
    EXPECT_NEAR(locks.total().p50_ns(), median, median * 0.05);
    EXPECT_EQ(locks.longest(0).duration_ns(), durations.back());
    EXPECT_EQ(locks.longest(0).waiter().stack().frames(0).class_name(), "app.Shop");

    const auto paused_ns = [&](const v1::TimeRange& range) {
      const Interval within = SinceStart(range);
      int64_t ns = 0;
      for (const auto& [end_ns, microseconds] : pauses)
        ns += end_ns >= within.since_ns && end_ns < within.until_ns ? microseconds * 1000 : 0;
      return ns;
    };
    const auto gc = daemon->Ask<v1::GetGcResponse>(v1::GetGcRequest(), since, until);
    EXPECT_EQ(gc.total().total_ns(), paused_ns(gc.range()));
    const auto safepoints =
        daemon->Ask<v1::GetSafepointsResponse>(v1::GetSafepointsRequest(), since, until);
    EXPECT_EQ(safepoints.operations(0).stopped().total_ns(), paused_ns(safepoints.range()));

    v1::GetCountersRequest counter;
    counter.add_globs("jvmtap.second");
    const auto counters = daemon->Ask<v1::GetCountersResponse>(counter, since, until);
    EXPECT_EQ(counters.counters(0).number(), SinceStart(counters.range()).until_ns / kSecondNs);
    return covered;
  }

  void CheckRandomRanges(int64_t fine_since) {
    for (int i = 0; i < 25; ++i) {
      const int64_t since = static_cast<int64_t>(random() % (second - 70));
      const int64_t until = since + 64 + static_cast<int64_t>(random() % (second - 65 - since));
      const Interval covered = Check(since, until);
      EXPECT_TRUE(covered.since_ns <= since * kSecondNs && covered.until_ns >= until * kSecondNs);
      if (since >= fine_since) {
        EXPECT_EQ(covered.length_ns(), (until - since) * kSecondNs);
      }
    }
    EXPECT_EQ(Check(-1, -1).since_ns, 0);
  }

  std::string Export(int64_t since = 0, int64_t until = 1'000'000) {
    const std::string path = scratch.path() + "/a.jvmtap";
    std::ofstream(path) << daemon->history
                               ->Bundle(
                                   daemon->registry.List()[0],
                                   {kStartNs + since * kSecondNs, kStartNs + until * kSecondNs},
                                   1 << 20)
                               .value();
    return path;
  }
  std::string WhyNotOpened(const HistoryOptions& other) {
    try {
      const SimulatedDaemon opened(other);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }

  const rig::ScratchDirectory scratch;
  HistoryOptions options{scratch.path() + "/data"};
  std::optional<SimulatedDaemon> daemon{options};
  std::optional<ScriptedAgent> agent{std::in_place, daemon->registry};
  std::mt19937_64 random{1};
  int64_t second = 0;
  int64_t most_bytes = 0;
  std::vector<ScriptedWait> waits;
  std::vector<std::pair<int64_t, int64_t>> pauses;
};

TEST_F(Recorded, HistoryIsFineForAnHourAndStaysRightWhenCoarseAndAcrossRestarts) {
  Play(2000);
  Start();
  CheckRandomRanges(0);
  Connect();
  Play(2500);
  CheckRandomRanges(second - 3600);
  EXPECT_EQ(Check(101, 102).length_ns(), 8 * kSecondNs);
  v1::GetCountersRequest pause_count;
  pause_count.add_globs("jvmtap.gc.pauses");
  const auto coarse =
      SimulatedDaemon({"", 0, {Export(401, 480)}}).Ask<v1::GetCountersResponse>(pause_count);
  EXPECT_EQ(coarse.counters(0).change(), 80);
  EXPECT_EQ(daemon->Ask<v1::GetGcResponse>(v1::GetGcRequest(), 1000, 1900).pauses_size(), 900);
  Start();
  CheckRandomRanges(second - 3600);

  v1::GetSeriesRequest request;
  request.add_globs("jvmtap.gc.pauses");
  request.set_points(50);
  const auto series = daemon->Ask<v1::GetSeriesResponse>(request);
  EXPECT_NEAR(series.times_ms_size(), 50, 2);
  for (int i = 1; i < series.times_ms_size(); ++i) EXPECT_DOUBLE_EQ(series.series(0).values(i), 1);
}

TEST_F(Recorded, AWaitThatSpansARestartIsCountedOnce) {
  agent->Ended({1, 0, 100 * kMs});
  agent->Open({{2, 0, 999 * kMs}});
  daemon->Pass(*agent, second++);
  Start();
  EXPECT_EQ(daemon->Ask<v1::QueryLocksResponse>(v1::QueryLocksRequest()).total().total_ns(),
            1099 * kMs);
  Connect();
  agent->Ended({1, 0, 1200 * kMs});
  agent->Ended({2, 0, 1300 * kMs});
  daemon->Pass(*agent, second);
  const auto reply = daemon->Ask<v1::QueryLocksResponse>(v1::QueryLocksRequest());
  EXPECT_EQ(
      std::tuple(reply.total().count(), reply.total().total_ns(), reply.events().aggregated()),
      std::tuple(2, 2500 * kMs, 3));
}

TEST_F(Recorded, JvmsThatAreSavedTogetherAreAllRestored) {
  constexpr int kJvms = 40;
  {
    std::deque<ScriptedAgent> others;
    for (int i = 1; i < kJvms; ++i) {
      others.emplace_back(daemon->registry, 1000 + i, "other").Ended({1, 0, i * kMs});
      others.back().Send(500 * kMs);
    }
    Play(1, 0);
  }
  Start();
  int64_t total_ns = 0;
  for (const std::shared_ptr<Jvm>& jvm : daemon->registry.List()) {
    v1::QueryLocksRequest request;
    request.set_jvm(jvm->identity().id());
    total_ns += daemon->Ask<v1::QueryLocksResponse>(request).total().total_ns();
  }
  EXPECT_EQ(total_ns, kMs * kJvms * (kJvms - 1) / 2);
}

TEST_F(Recorded, AStepOfTheWallClockMovesHistoryAndLosesNothing) {
  Play(100);
  for (const int64_t days : {400, -400, 0}) {
    agent->wall_step_ns = days * 86'400 * kSecondNs;
    Play(70);
    const auto all = daemon->Ask<v1::QueryLocksResponse>(v1::QueryLocksRequest());
    EXPECT_EQ(all.total().count(), waits.size());
    EXPECT_EQ(SinceStart(all.range()).since_ns, agent->wall_step_ns);
  }
  CheckRandomRanges(0);
}

TEST_F(Recorded, UnderItsCapTheOldestGoesFirstAndBaselinesStay) {
  for (const char* name : {"old", "baselined"}) {
    ScriptedAgent ended(daemon->registry, name[0], name);
    daemon->Pass(ended, 0);
  }
  daemon->registry.Find("baselined").value()->documents.Put("kept/release", "figures");
  daemon->history->Tick();
  options.max_disk_bytes = HistoryOptions::kSmallestDiskBytes;
  Start();
  Connect();
  // So that less is left than fine history would take.
  std::string ballast(2400 << 10, '\0');
  std::ranges::generate(ballast, std::ref(random));
  for (size_t at = 0; at < ballast.size(); at += 200 << 10) {
    daemon->registry.Find("baselined")
        .value()
        ->documents.Put("kept/" + std::to_string(at), ballast.substr(at, 200 << 10));
    daemon->history->Tick();
  }
  ASSERT_EQ(daemon->registry.List().size(), 3);
  for (int i = 0; i < 150; ++i) {
    Play(4, 100, 5000);
    if (i % 16 == 0) agent->NewGeneration();
  }
  EXPECT_EQ(daemon->history->fault(), "");
  EXPECT_LE(most_bytes, options.max_disk_bytes);
  EXPECT_FALSE(daemon->registry.Find("old").ok());
  Check(-1, -1);
  Start();
  EXPECT_EQ(*daemon->registry.Find("baselined").value()->documents.Find("kept/release"), "figures");
}

TEST_F(Recorded, RoomIsMadeForASaveThatIsLargerThanWhatIsFree) {
  options.max_disk_bytes = HistoryOptions::kSmallestDiskBytes;
  Start();
  Connect();
  while (std::filesystem::file_size(options.data_dir + "/history.db") < 2400 << 10)
    Play(4, 200, 50);
  std::string large(900 << 10, '\0');
  std::ranges::generate(large, std::ref(random));
  daemon->registry.List()[0]->documents.Put("kept/large", large);
  Play(1);
  EXPECT_THAT(daemon->history->fault(), HasSubstr("full"));
  Play(20);
  EXPECT_EQ(daemon->history->fault(), "");
  Start();
  EXPECT_EQ(Check(-1, -1).since_ns, 0);
}

TEST_F(Recorded, AShortRangeHasStacksThatItsCoarseBucketsFolded) {
  Play(20, 500, 1'000'000);
  std::set<std::string> stacks;
  for (const ScriptedWait& wait : waits) stacks.insert(wait.stack);
  v1::QueryLocksRequest by_stack;
  by_stack.add_group_by(v1::LOCK_KEY_WAITER_STACK);
  EXPECT_EQ(daemon->Ask<v1::QueryLocksResponse>(by_stack).row_count(), stacks.size());
}

TEST_F(Recorded, AnEndedJvmIsKeptForAWeekWithItsLastMinutesFine) {
  Play(600);
  agent.reset();
  daemon->history->Tick();
  for (const int days : {6, 2}) {
    daemon->now_ns += days * 86'400 * kSecondNs;
    daemon->history->Tick();
    if (days == 6) CheckRandomRanges(300);
  }
  EXPECT_TRUE(daemon->registry.List().empty());
}

TEST_F(Recorded, ADatabaseThatCannotBeUsedIsSetAsideWhole) {
  const std::string path = options.data_dir + "/history.db";
  const std::pair<std::string, std::function<void()>> faults[] = {
      {"newer", [&] { Sqlite(path).RunScript("PRAGMA user_version = 2"); }},
      {"damaged", [&] { std::fstream(path).seekp(6000) << std::string(20'000, 'x'); }},
      {"damaged", [&] { std::ofstream(path) << "someone's notes, saved under the wrong name"; }}};
  for (const auto& [why, spoil] : faults) {
    second = 0;
    Play(20);
    agent.reset();
    daemon.reset();
    spoil();
    const std::string bytes = rig::ReadFile(path);
    Start();
    EXPECT_TRUE(daemon->registry.List().empty());
    EXPECT_EQ(std::ranges::count_if(std::filesystem::directory_iterator(options.data_dir),
                                    [&](const auto& file) {
                                      return file.path().string().starts_with(
                                                 absl::StrCat(path, ".", why)) &&
                                             rig::ReadFile(file.path()) == bytes;
                                    }),
              1);
    second = 0;
    Connect();
  }
}

TEST_F(Recorded, ASecondDaemonIsRefusedAndAnUnusableDirectoryIsNot) {
  EXPECT_THAT(WhyNotOpened(options), HasSubstr("another daemon keeps its history in"));
  std::ofstream(scratch.path() + "/file") << "";
  SimulatedDaemon other({scratch.path() + "/file/data"});
  EXPECT_THAT(other.history->fault(), HasSubstr("Not a directory"));
  ScriptedAgent live(other.registry);
  live.Ended({1, 0, kMs});
  other.Pass(live, 0);
  EXPECT_EQ(other.Ask<v1::QueryLocksResponse>(v1::QueryLocksRequest()).total().count(), 1);
}

TEST_F(Recorded, ABundleAnswersAsItsDaemonDid) {
  Play(300);
  const std::string whole = rig::ReadFile(Export());
  options = {options.data_dir, 0, {Export(100, 200)}};
  Start();
  const Interval covered = Check(-1, -1);
  EXPECT_EQ(std::tuple(covered.since_ns / kSecondNs, covered.until_ns / kSecondNs),
            std::tuple(99, 200));
  std::ofstream(options.bundles[0]) << whole;
  Start();
  CheckRandomRanges(0);

  for (const auto& [bytes, why] :
       {std::pair(whole.substr(0, whole.size() - 9), "cut off or damaged"),
        {std::string(whole).replace(whole.size() / 2, 64, 64, 'x'), "cut off or damaged"},
        {"jvmtap bundle 2\n", "later release"},
        {"", "not a bundle"}}) {
    std::ofstream(options.bundles[0]) << bytes;
    EXPECT_THAT(WhyNotOpened(options), HasSubstr(why));
  }
}

TEST_F(Recorded, ABundleTakesAtMostAQuarterOfTheDaemonsMemory) {
  Play(100);
  const auto size = static_cast<int64_t>(rig::ReadFile(Export()).size());
  options.max_memory_bytes = 2 * size;
  Start();
  const auto bundle = [&](int64_t since_ns) {
    return daemon->history->Bundle(daemon->registry.List()[0], {since_ns, INT64_MAX}, SIZE_MAX);
  };
  EXPECT_TRUE(absl::IsResourceExhausted(bundle(0).status()));
  EXPECT_TRUE(bundle(kStartNs + 95 * kSecondNs).ok());
}

TEST_F(Recorded, SecretsThatOneDaemonShowedAreMaskedByTheNext) {
  Play(1);
  {
    Jvm& jvm = *daemon->registry.List()[0];
    const absl::MutexLock lock(&jvm.mutex);
    jvm.counters.SetPerfData(std::vector<PerfCounter>{{"java.rt.vmArgs", "-Dkey=secret -Xmx1g"}});
  }
  Play(1);
  for (const bool masks : {false, true}) {
    options.mask_secrets = masks;
    Start();
    EXPECT_EQ(daemon->Ask<v1::GetCountersResponse>(v1::GetCountersRequest()).counters(0).text(),
              masks ? "-Dkey=*** -Xmx1g" : "-Dkey=secret -Xmx1g");
  }
}

TEST_F(Recorded, ADiagnosisNamesWhatWasNotRecorded) {
  Play(20);
  const auto unchecked = [&](int64_t until) {
    std::string names;
    const auto reply = daemon->Ask<v1::DiagnoseResponse>(v1::DiagnoseRequest(), 1, until);
    for (const v1::Feature& feature : reply.not_checked()) names += feature.name() + ";";
    return names;
  };
  EXPECT_THAT(unchecked(20), testing::Not(testing::ContainsRegex("locks|pauses|some waits")));
  {
    Jvm& jvm = *daemon->registry.List()[0];
    const absl::MutexLock lock(&jvm.mutex);
    jvm.waits_since_ns = jvm.pauses_since_ns = kStartNs + 10 * kSecondNs;
    jvm.log_gaps = 1;
    jvm.events.set_dropped_no_buffer(1);
  }
  EXPECT_THAT(unchecked(5), testing::ContainsRegex("locks and pools;.*pauses and safepoints;"));
  EXPECT_THAT(unchecked(20),
              testing::ContainsRegex(
                  "locks and pools before .*some waits;.*safepoints before .*some pauses;"));
}

// A heap of 1,000 MB whose collections are played, with a reading of memory after each.
class Heap : public Recorded {
 protected:
  void Collect(const std::string& kind, int64_t megabytes_left, int64_t seconds_later,
               int64_t ms = 1) {
    second += seconds_later;
    agent->frame.set_log(
        absl::StrFormat("[%dns][gc] GC(%d) Pause %s (Allocation Failure) 999M->%dM(1000M) %d.0ms\n",
                        kStartNs + second * kSecondNs, second, kind, megabytes_left, ms));
    agent->Gauge("heap.max_bytes", 1000 << 20);
    if (kind == "Full") {
      Jvm& jvm = *daemon->registry.List()[0];
      const absl::MutexLock lock(&jvm.mutex);
      jvm.counters.SetPerfData(
          std::vector<PerfCounter>{{"sun.gc.collector.1.invocations", ++full_collections}});
    }
    wire::v1::Report& status = *agent->frame.add_reports();
    status.set_name("status");
    status.set_text("\nVmRSS: 1100000 kB\n");
    daemon->Pass(*agent, second);
  }
  // Half an hour from one full collection to the next, in which garbage rises to 900 MB.
  void Tooth(int64_t live_megabytes) {
    Collect("Full", live_megabytes, 60);
    for (int i = 1; i < 30; ++i)
      Collect("Young", live_megabytes + (900 - live_megabytes) * i / 30, 60);
  }
  double Severity() const {
    const auto reply = daemon->Ask<v1::DiagnoseResponse>(v1::DiagnoseRequest(), second - 300);
    const auto found =
        std::ranges::find(reply.findings(), v1::FINDING_KIND_HEAP_GROWTH, &v1::Finding::kind);
    return found != reply.findings().end() ? found->severity() : 0;
  }

  int64_t full_collections = 0;
};

TEST_F(Heap, ThatFillsWithGarbageIsNoLeakButOneThatBeginsLateIs) {
  Tooth(100);
  EXPECT_THAT(Severity(), testing::AllOf(testing::Gt(0), testing::Lt(0.25)));
  for (int i = 0; i < 8; ++i) {
    Tooth(100);
    EXPECT_EQ(Severity(), 0) << i;
  }
  for (int i = 1; i <= 12; ++i) Tooth(100 + 20 * i);
  EXPECT_GE(Severity(), 0.5);
}

TEST_F(Heap, ThatTookLongToCollectInVainProbablyRanOut) {
  Collect("Full", 990, 100, 30'000);
  agent.reset();
  EXPECT_EQ(daemon->Ask<v1::DiagnoseResponse>(v1::DiagnoseRequest()).ending().kind(),
            v1::ENDING_KIND_OUT_OF_MEMORY_ERROR);
}

TEST_F(Recorded, ARemarkIsNoSignOfAFullHeap) {
  agent->Gauge("heap.max_bytes", 100 << 20);
  agent->frame.set_log(absl::StrFormat(
      "[%dns][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 70M->48M(100M) 1.0ms\n"
      "[%dns][gc] GC(1) Pause Remark 70M->70M(100M) 1.0ms\n",
      kStartNs + 100 * kMs, kStartNs + 200 * kMs));
  agent->frame.set_exiting(true);
  daemon->Pass(*agent, 0);
  EXPECT_EQ(daemon->Ask<v1::DiagnoseResponse>(v1::DiagnoseRequest()).ending().kind(),
            v1::ENDING_KIND_EXIT);
}

// Each pair of files in formats/ is what this test wrote to $JVMTAP_WRITE_FORMAT when that format
// was new.
TEST_F(Recorded, EveryFormatSoFarOpensWhole) {
  Play(80);
  if (const char* prefix = std::getenv("JVMTAP_WRITE_FORMAT")) {
    std::filesystem::copy(Export(), std::string(prefix) + ".jvmtap");
    Sqlite(options.data_dir + "/history.db")
        .RunScript(absl::StrCat("VACUUM INTO '", prefix, ".db'"));
  }
  agent.reset();
  daemon.reset();
  std::filesystem::copy("test/history/formats/1.db", options.data_dir + "/history.db",
                        std::filesystem::copy_options::overwrite_existing);
  Start();
  CheckRandomRanges(0);
  options = {options.data_dir, 0, {"test/history/formats/1.jvmtap"}};
  Start();
  CheckRandomRanges(0);
}

}  // namespace
}  // namespace jvmtap::daemon

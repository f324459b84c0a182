// The demo service under load, while faults are injected into its JVM and its daemon at random.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "test/e2e/abuse/victim.h"

namespace jvmtap::rig {
namespace {

std::string ProcFile(const Process& process, const std::string& name) {
  return absl::StrCat("/proc/", process.pid(), "/", name);
}

absl::Duration CpuOf(const Process& process) {
  clockid_t clock = 0;
  timespec used{};
  clock_getcpuclockid(process.pid(), &clock);
  clock_gettime(clock, &used);
  return absl::DurationFromTimespec(used);
}

// glibc's arenas are the program break and mappings at multiples of 64 MB. The JIT compilers leave
// free memory in them, so with no agent at all their resident part wanders by 20 MB.
int64_t ResidentKbOutsideArenas(const Process& process) {
  constexpr uint64_t kArenaBytes = 64 << 20;
  std::istringstream smaps(ReadFile(ProcFile(process, "smaps")));
  int64_t total_kb = 0;
  bool is_arena = false;
  for (std::string line; std::getline(smaps, line);) {
    if (line.starts_with("Anonymous:") && !is_arena) total_kb += std::stoll(line.substr(10));
    if (line.find('-') > line.find(' ')) continue;
    const uint64_t start = std::stoull(line, nullptr, 16);
    // The Java heap and class space are aligned too, but lie far lower.
    is_arena = line.ends_with("[heap]") || (start % kArenaBytes == 0 && start >> 46 != 0);
  }
  return total_kb;
}

// As the kernel and the C library count them, not as jvmtap does.
using Levels = std::map<std::string, int64_t>;

Levels LevelsOf(Process& jvm, const Process& daemon) {
  jvm.Say("measure");
  const int64_t malloc_kb = jvm.AwaitNumber("malloc") >> 10;
  const std::string status = ReadFile(ProcFile(daemon, "status"));
  const auto field = [&](const std::string& key) {
    return std::stoll(status.substr(status.find(key) + key.size()));
  };
  const auto descriptors = [](const Process& process) {
    return std::ranges::distance(std::filesystem::directory_iterator(ProcFile(process, "fd")));
  };
  return {{"JVM malloc KB", malloc_kb},
          {"JVM other resident KB", ResidentKbOutsideArenas(jvm)},
          {"JVM descriptors", descriptors(jvm)},
          {"daemon resident KB", field("RssAnon:") + field("RssShmem:")},
          {"daemon descriptors", descriptors(daemon)}};
}

// A leak raises the floor, whereas compilations and queries only make peaks.
void ExpectFlat(const std::vector<Levels>& series) {
  const Levels allowed = {{"JVM malloc KB", 4096},
                          {"JVM other resident KB", 4096},
                          {"JVM descriptors", 2},
                          {"daemon resident KB", 4096},
                          {"daemon descriptors", 2}};
  const size_t quarter = series.size() / 4;
  ASSERT_GT(quarter, 0);
  for (const auto& [name, growth] : allowed) {
    std::array<int64_t, 4> floors{INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
    for (size_t i = 0; i < 4 * quarter; ++i)
      floors[i / quarter] = std::min(floors[i / quarter], series[i].at(name));
    std::cout << name << " by quarter: " << testing::PrintToString(floors) << "\n";
    EXPECT_LE(floors[3] - floors[1], growth) << name;
  }
}

TEST(Soak, TheShopOutlastsFaultsInItsJvmAndItsDaemon) {
  const absl::Duration length = LongRun() ? absl::Minutes(30) : absl::Seconds(8);
  const std::vector<Jdk> jdks = Jdks(11);
  if (jdks.empty()) GTEST_SKIP() << "the shop needs JDK 11";
  const Jdk& jdk = jdks[(jdks.size() - 1) * Seed() % jdks.size()];
  std::mt19937 random(Seed());
  Rig rig;
  // The heap is all resident from the start, so that any growth is native.
  Victim victim(rig, jdk,
                {.options = {"-XX:+UseG1GC", "-Xms96m", "-Xmx96m", "-XX:+AlwaysPreTouch",
                             "-XX:ReservedCodeCacheSize=12m"},
                 .arguments = {rig.dir()}});
  const std::string out = victim.jvm().out();
  Process regulars({jdk.Tool("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp",
                    WorkloadClassPath(), "Regulars",
                    absl::StrCat(std::stoi(out.substr(out.find("port ") + 5)))});
  regulars.Await("ready");
  int64_t visits = 0;
  const auto await_visit = [&] {
    const int64_t before = visits;
    Eventually("the shop to serve", [&] {
      regulars.Say("");
      return (visits = regulars.AwaitNumber("visits")) > before;
    });
  };

  std::vector<Fault> deck;
  std::vector<Levels> series;
  std::map<std::string, int> done;
  v1::GetStatusResponse status;
  const absl::Time start = absl::Now();
  // Four rounds bring every fault once.
  for (int round = 0; (absl::Now() < start + length || round < 4) && !testing::Test::HasFailure();
       ++round) {
    const absl::Time round_start = absl::Now();
    const absl::Duration cpu_before = CpuOf(victim.jvm());
    const auto inflict = [&] {
      for (size_t i = 0; i < (Faults().size() + 3) / 4; ++i) {
        if (deck.empty()) std::ranges::shuffle(deck = Faults(), random);
        victim.Inflict({deck.back().name, deck.back().amount / (LongRun() ? 1 : 2)});
        deck.pop_back();
        ++done["JVM faults"];
      }
    };
    // The last daemon lives for two thirds of a long run, so that its growth would show.
    const bool may_kill = !LongRun() || round_start < start + length / 3;
    const bool switched = round % 4 == 1;
    if (switched) {
      const std::jthread switcher = SwitchEvents(rig, random());
      inflict();
      ++done["switchings"];
    } else if (round % 4 == 2) {
      rig.daemon().Signal(SIGSTOP);
      inflict();
      rig.daemon().Signal(SIGCONT);
      ++done["daemon stops"];
    } else if (round % 4 == 3 && may_kill) {
      const std::jthread killer([&, delay = absl::Milliseconds(random() % 500)] {
        absl::SleepFor(delay);
        rig.daemon().Signal(SIGKILL);
      });
      inflict();
      ++done["daemon kills"];
    } else {
      inflict();
    }
    if (round % 4 == 3 && may_kill) {
      rig.daemon().Finish();
      rig.StartDaemon();
    }
    if (round % 2 == 1) victim.TurnEverythingOn();
    status = victim.Audit(switched);
    await_visit();
    if (!LongRun()) continue;

    const Levels levels = LevelsOf(victim.jvm(), rig.daemon());
    if (!may_kill) series.push_back(levels);
    std::cout << absl::ToInt64Seconds(absl::Now() - start) << " s "
              << testing::PrintToString(levels) << "\n"
              << std::flush;
    // With the daemon and the customers, that comes to about a third of a core.
    absl::SleepFor(round_start + 4 * (CpuOf(victim.jvm()) - cpu_before) - absl::Now());
  }

  std::cout << jdk << ", seed " << Seed() << ": " << testing::PrintToString(done) << ", " << visits
            << " visits, " << StatisticOf(status, "stacks_verified") << " stacks verified, "
            << status.events().ShortDebugString() << "\n";
  ASSERT_FALSE(testing::Test::HasFailure());
  EXPECT_GT(StatisticOf(status, "stacks_verified"), LongRun() ? 1'000'000 : 1000);
  if (LongRun()) ExpectFlat(series);
  EXPECT_EQ(regulars.Finish(), 0) << regulars.err();
  victim.End("exit");
  EXPECT_EQ(rig.StopDaemon(SIGTERM), 0);
}

}  // namespace
}  // namespace jvmtap::rig

// Threads that are odd in name or number, and how that shows in the answers.
#include <csignal>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "test/e2e/abuse/victim.h"

namespace jvmtap::rig {
namespace {

class OddThreads : public testing::Test {
 protected:
  OddThreads() { jvm->Await("ready"); }

  std::string Metrics() {
    const std::string log = rig.daemon().err();
    const std::string mark = "serving HTTP on port ";
    return OutputOf(
        {"curl", "-sf", "--noproxy", "*",
         absl::StrCat("http://127.0.0.1:", std::stoi(log.substr(log.find(mark) + mark.size())),
                      "/metrics")});
  }

  // The rows by thread and stack, once this many waits are in progress.
  v1::QueryLocksResponse Blocked(int count) {
    v1::QueryLocksResponse reply;
    Eventually("the waits", [&] {
      reply = rig.Locks({v1::LOCK_KEY_WAITER_THREAD, v1::LOCK_KEY_WAITER_STACK});
      return reply.total().in_progress() == count;
    });
    return reply;
  }

  const Jdk jdk = Jdks().back();
  Rig rig{{"--http", "127.0.0.1:0"}};
  const std::unique_ptr<Process> jvm = rig.Java(jdk,
                                                {"-Xms256m", "-XX:+UnlockDiagnosticVMOptions",
                                                 "-XX:GuaranteedSafepointInterval=0", "Oddities"},
                                                "waits=off");
};

TEST_F(OddThreads, HaveTheirStacksTakenBeforeTheyBlockAndNotWithTheLock) {
  jvm->Say("hold");
  jvm->Await("holding");
  int with_stack = 0;
  for (const v1::QueryLocksResponse reply = Blocked(2); const v1::LockRow& row : reply.rows())
    with_stack += HasFrame(row.waiter().stack(), "Oddities.queue𝒳") ? row.in_progress() : 0;
  EXPECT_EQ(with_stack, 2);
  // A join may be a new wait, for either thread; the one that ends has no stack by then.
  const auto stacks_beyond_one_per_wait = [&] {
    const v1::GetStatusResponse status = rig.Settled();
    return StatisticOf(status, "stacks_total") + StatisticOf(status, "stacks_unknown") -
           StatisticOf(status, "events_observed");
  };
  EXPECT_EQ(stacks_beyond_one_per_wait(), 0);
  Tell(*jvm, "");
  EXPECT_EQ(CountUnder(Blocked(0), "Oddities.queue𝒳"), 2);
  EXPECT_EQ(stacks_beyond_one_per_wait(), 0);
}

TEST_F(OddThreads, InThousandsAreScrapedWithoutTheJvmEvenWhenItIsFrozen) {
  const int count = LongRun() ? 15'000 : 500;
  for (int i = 0; i < count; i += 500) Tell(*jvm, "sleepers 500");
  const auto safepoints = [&] {
    rig.Settled();
    return rig.Cli({"counters", "--match", "sun.rt.safepoints"}).out;
  };
  const std::string before = safepoints();
  ASSERT_THAT(before, HasSubstr("sun.rt.safepoints="));
  for (int i = 0; i < 5; ++i) Metrics();
  // Older JVMs have safepoints for their own housekeeping.
  if (jdk.major >= 17) {
    EXPECT_EQ(safepoints(), before);
  }

  jvm->Signal(SIGSTOP);
  std::string page;
  Eventually("the JVM to show as frozen", [&] {
    page = Metrics();
    return testing::Value(page, testing::ContainsRegex("jvm_state[^\n]*\"silent\"[^\n]*} 1\n"));
  });
  const size_t line = page.find("\njvm_threads_current{");
  ASSERT_NE(line, std::string::npos);
  EXPECT_GT(std::stod(page.substr(page.find("} ", line) + 2)), count);
}

TEST_F(OddThreads, WithEndlessNamesAddNoSeriesAndShareTheirPools) {
  const int count = LongRun() ? 20'000 : 500;
  for (int i = 0; i < count; i += 500) Tell(*jvm, "names 500");
  const v1::QueryLocksResponse reply =
      rig.Locks({v1::LOCK_KEY_WAITER_POOL}, OfClass("Guard$Monitor"));
  EXPECT_EQ(reply.total().count(), count);
  const auto orders = std::ranges::find(reply.rows(), "order-#",
                                        [](const v1::LockRow& row) { return row.waiter().pool(); });
  ASSERT_NE(orders, reply.rows().end());
  EXPECT_GE(orders->count(), 250);
  std::string page;
  Eventually("the waits' series",
             [&] { return (page = Metrics()).find("Guard$Monitor") != std::string::npos; });
  EXPECT_THAT(page, Not(testing::ContainsRegex("order-[0-9]|guest-")));
}

TEST_F(OddThreads, WithNamesThatAreNotUtf8AreValidInEveryOutput) {
  jvm->Say("unicode");
  jvm->Await("holding");
  Blocked(6);
  std::string all = Metrics();
  for (const char* format : {"table", "json", "csv"}) {
    for (const Words& command : {Words{"locks", "--by", "waiter-thread"}, Words{"threads"}}) {
      const Outcome outcome = rig.Cli(Join(command, {"--format", format}));
      EXPECT_EQ(outcome.exit_status, 0) << outcome.err;
      EXPECT_THAT(outcome.out,
                  testing::AnyOf(HasSubstr("smile-😀"), HasSubstr(R"(smile-\ud83d\ude00)")))
          << command[0] << " " << format;
      all += outcome.out + outcome.err;
    }
  }
  all += rig.Cli({"locks", "--by", "waiter-stack", "--format", "folded"}).out;
  EXPECT_THAT(all, HasSubstr("Oddities.queue𝒳:"));
  EXPECT_EQ(all.find('\0'), std::string::npos);
  const std::string file = rig.dir() + "/outputs";
  std::ofstream(file) << all;
  EXPECT_EQ(RunToEnd({"iconv", "-f", "UTF-8", "-t", "UTF-16", file}).err, "");
}

}  // namespace
}  // namespace jvmtap::rig

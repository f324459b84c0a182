#include <re2/re2.h>

#include "jvmtap/v1/threads.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

class Deadlocks : public EachJdk {
 protected:
  std::unique_ptr<Process> Plant(const Words& arguments, const std::string& agent_options = "") {
    auto jvm = rig.Java(jdk, Join({kEnoughCarriers, "Deadlocks"}, arguments), agent_options);
    jvm->Await("ready");
    rig.Settled();
    jvm->Say("");
    jvm->Await("planted");
    return jvm;
  }

  v1::ListDeadlocksResponse List() const {
    return rig.Call<v1::ListDeadlocksResponse>(v1::ListDeadlocksRequest());
  }

  // The one deadlock, which is of the threads diner-0, diner-1 and so on in that order.
  v1::Deadlock AwaitDeadlock(int threads) const {
    v1::ListDeadlocksResponse reply;
    Eventually("a deadlock", [&] { return !(reply = List()).deadlocks().empty(); });
    EXPECT_EQ(reply.deadlocks_size(), 1);
    const v1::Deadlock& deadlock = reply.deadlocks(0);
    EXPECT_EQ(deadlock.links_size(), threads);
    for (int i = 0; i < deadlock.links_size(); ++i)
      EXPECT_EQ(deadlock.links(i).waiter().thread_name(), "diner-" + std::to_string(i));
    std::cout << "reported after " << deadlock.links().rbegin()->wait_ns() / 1'000'000 << " ms\n";
    return deadlock;
  }
};
ON_JDKS_FROM(8, Deadlocks);

TEST_P(Deadlocks, AcrossMonitorsAndLocksAreThoseThatJstackFinds) {
  const auto jvm = Plant({"cycle", "platform", "monitor", "lock", "monitor"});
  const v1::Deadlock deadlock = AwaitDeadlock(3);
  EXPECT_EQ(deadlock.links(0).lock().kind(), v1::LOCK_KIND_CONCURRENT);
  EXPECT_EQ(deadlock.links(1).lock().class_name(), "Guard$Monitor");
  for (const v1::DeadlockLink& link : deadlock.links())
    EXPECT_TRUE(HasFrame(link.waiter().stack(), "Deadlocks.reachFor"));
  EXPECT_TRUE(
      RE2::PartialMatch(OutputOf({jdk.Tool("jstack"), std::to_string(jvm->pid())}),
                        R"("diner-0":\s+waiting for ownable.*\s+which is held by "diner-1")"));
  EXPECT_TRUE(
      RE2::PartialMatch(rig.Cli({"deadlocks"}).out,
                        R"(diner-2 #\d+ has waited .* for Guard\$Monitor@\w+, held by diner-0)"));

  // An owner is named only from a recent sample.
  Eventually("a dump with the owners", [&] {
    const std::string threads = rig.Cli({"threads", "--dump"}).out;
    return RE2::PartialMatch(
               threads,
               R"(diner-1 +BLOCKED .* Guard\$Monitor@\w+ +diner-2 #\d+\n +stack:\n +Guard\$Monitor.hold)") &&
           RE2::PartialMatch(threads, R"(diner-0 +WAITING .*ReentrantLock.* +diner-1 #)");
  });

  // Waits that never end are the largest, and they outlast the JVM.
  jvm->Signal(SIGKILL);
  jvm->Finish();
  const v1::LockRow first = rig.Locks({v1::LOCK_KEY_LOCK_CLASS}).rows(0);
  EXPECT_EQ(first.lock().class_name(), "Guard$Monitor");
  EXPECT_EQ(first.in_progress(), 2);
  EXPECT_EQ(List().deadlocks_size(), 1);
}

TEST_P(Deadlocks, ThroughAReentryAreFound) {
  const auto jvm = Plant({"reentry"});
  EXPECT_EQ(AwaitDeadlock(2).links(0).lock().class_name(), "java.lang.Object");
}

TEST_P(Deadlocks, AreNotSeenInHeavyContentionOrTimeOuts) {
  const auto jvm = Plant({"busy"});
  const absl::Time end = absl::Now() + absl::Seconds(LongRun() ? 30 : 2);
  Eventually("the end of the load", [&] {
    EXPECT_THAT(List().deadlocks(), testing::IsEmpty());
    return absl::Now() > end;
  });
  // The cycle was there to be mistaken.
  Eventually("the cycle of timed waits", [&] {
    const std::string threads = rig.Cli({"threads"}).out;
    return RE2::PartialMatch(threads, "patient-0 .* patient-1") &&
           RE2::PartialMatch(threads, "patient-1 .* patient-0");
  });
  EXPECT_THAT(List().deadlocks(), testing::IsEmpty());
}

TEST_P(Deadlocks, KeepTheirLocksInTheListOfThreadsWhenMetadataIsRenewed) {
  if (!LongRun() && jdk.major != Jdks().back().major) GTEST_SKIP() << "in a long run";
  const auto jvm = Plant({"cycle", "platform", "monitor", "monitor"});
  AwaitDeadlock(2);
  for (int generation = 0; generation < 5; ++generation) {
    EXPECT_THAT(rig.Cli({"threads"}).out, testing::ContainsRegex("diner-0 [^\n]*Guard.Monitor@"));
    ASSERT_EQ(rig.Cli({"status", "--reset-metadata"}).exit_status, 0);
  }
}

class VirtualDeadlocks : public Deadlocks {};
ON_JDKS_FROM(21, VirtualDeadlocks);

TEST_P(VirtualDeadlocks, OnMonitorsAreFoundByDefault) {
  const auto jvm = Plant({"cycle", "virtual", "monitor", "monitor"});
  EXPECT_NE(AwaitDeadlock(2).links(0).waiter().kind(), v1::THREAD_KIND_PLATFORM);
}

TEST_P(VirtualDeadlocks, OnAnyLockAreFoundWithMountEvents) {
  const auto jvm = Plant({"cycle", "virtual", "lock", "lock", "monitor"}, "virtual-threads=on");
  const v1::Deadlock deadlock = AwaitDeadlock(3);
  for (const v1::DeadlockLink& link : deadlock.links())
    EXPECT_TRUE(HasFrame(link.waiter().stack(), "Deadlocks.reachFor"));
}

}  // namespace
}  // namespace jvmtap::rig

// Watches, against what the workload was told to do and the times that it measures itself.
#include <csignal>
#include <list>

#include "test/e2e/events/tail.h"

namespace jvmtap::rig {
namespace {

using Watches = EachJdk;
ON_END_JDKS(Watches);

TEST_P(Watches, TellWhoReadsAndWritesAFieldInCompiledCodeToo) {
  const auto jvm = StartHappenings(rig, jdk, {"-Xcheck:jni"}, "watches=on");
  TellAll(*jvm, {"hot deposit 200000", "hot audit 200000"});
  Tail all(rig, {"watch", "field", "Happenings$Account.balance"});
  Tail some(rig, {"watch", "field", "Happenings", "Happenings$Account.balance", "--writes",
                  "--threads", "b*"});
  Tail statics(rig, {"watch", "field", "Happenings$Account.opened"});
  // Its mark is shared, and must outlast it.
  EXPECT_EQ(rig.Cli({"watch", "field", "Happenings$Account.balance", "--count", "0"}).exit_status,
            0);
  TellAll(*jvm, {"a deposit 3", "b deposit 5", "b audit 7", "resident open 2"});
  ExpectRefusal(rig.Cli({"watch", "field", "Happenings$Account.blance"}), 1,
                "declares no field named blance");
  ExpectRefusal(rig.Cli({"watch", "field", "Account.balance"}), 1, "no class named Account");
  ExpectRefusal(rig.Cli({"watch", "field", "java.lang.Thread.name"}), 1, "cannot be watched");
  ExpectRefusal(rig.Cli({"watch", "field", "Happenings.sink", "--for", "11m"}), 1, "to 10m");
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_THAT(jvm->out() + jvm->err(), Not(HasSubstr("WARNING")));

  const std::vector<v1::Event> events = all.Finish();
  EXPECT_THAT(Counts(events), ElementsAre(Pair("field-read b", 7), Pair("field-write a", 3),
                                          Pair("field-write b", 5)));
  for (const v1::Event& event : events)
    EXPECT_EQ(event.thread().frame().method(), event.kind() == "field-read" ? "audit" : "deposit");
  EXPECT_THAT(Counts(some.Finish()), ElementsAre(Pair("field-write b", 5)));
  EXPECT_THAT(Counts(statics.Finish()),
              ElementsAre(Pair("field-read resident", 2), Pair("field-write resident", 2)));
}

TEST_P(Watches, TimeCallsThatLoopRecurseAndThrow) {
  const auto jvm = StartHappenings(rig, jdk, {"-Xcheck:jni"}, "watches=on");
  Tell(*jvm, "hot descend 20000");
  Tail settles(rig, {"watch", "method", "Happenings$Account.settle"});
  Tail descents(rig, {"watch", "method", "Happenings$Account.descend", "--threads", "deep"});
  Process summary({Installed("bin/jvmtap"), "--dir", rig.dir(), "watch", "method",
                   "Happenings$Account.deposit", "--summary"});
  Eventually("the summary's start", [&] { return !summary.err().empty(); });
  // A virtual thread leaves its carrier in each sleep.
  const std::string settler = jdk.major >= 21 ? "virtual" : "platform";
  jvm->Say(settler + " settle 1");
  const int64_t measured_ns = jvm->AwaitNumber("settled");
  jvm->Await("ready");
  TellAll(*jvm, {"deep descend 2", "other descend 2", "pool-1 deposit 4", "pool-2 deposit 5"});
  rig.Settled();
  summary.Signal(SIGINT);
  EXPECT_EQ(summary.Finish(), 0);
  EXPECT_THAT(summary.out(),
              testing::ContainsRegex(" 9 .*method-call +pool-# +Happenings.Account.deposit"));
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_THAT(jvm->out() + jvm->err(), Not(HasSubstr("WARNING")));

  const std::vector<v1::Event> calls = settles.Finish();
  ASSERT_THAT(Counts(calls), ElementsAre(Pair("method-call " + settler, 1)));
  EXPECT_GE(calls[0].duration_ns(), 60'000'000);
  EXPECT_LE(calls[0].duration_ns(), measured_ns);
  EXPECT_THAT(Counts(descents.Finish()), ElementsAre(Pair("method-call deep", 8)));
}

TEST_P(Watches, AndAllElseCanBeSwitchedUnderLoadAndAsTheJvmExits) {
  const auto jvm = StartHappenings(rig, jdk, {"-Xcheck:jni"}, "watches=on");
  TellAll(*jvm, {"endless load 3", "endless descend 20", "endless block 1", "endless lock 1",
                 "endless deposit 50"});
  const Words standard = {"monitor-wait,lock-wait,other-wait,lock-owner,gc-pause"};
  const std::vector<Words> switches = {
      {"watch", "method", "Happenings$Account.descend", "--threads", "busy-*"},
      {"watch", "field", "Happenings$Account.balance"},
      {"events", "tail", "class-load,thread-end,monitor-wait,other-wait", "--threads",
       "busy-*[05]"},
      {"events", "tail", "thread-start,compilation,lock-wait,gc-pause"}};
  for (int round = 0; round < (LongRun() ? 20 : 2); ++round) {
    EXPECT_EQ(rig.Cli(Join({"events", round % 2 == 0 ? "disable" : "reset"}, standard)).exit_status,
              0);
    std::list<Tail> tails;
    for (const Words& words : switches) tails.emplace_back(rig, Join(words, {"--count", "10"}));
    Tell(*jvm, "resident gc 1");
    for (Tail& tail : tails) EXPECT_EQ(tail.cli.Finish(), 0) << tail.cli.err();
  }
  // A wait whose end had been missed would stay open, and look ever longer.
  const v1::QueryLocksResponse locks = rig.Locks({v1::LOCK_KEY_LOCK_CLASS});
  Eventually("no wait to be left open", [&] { return rig.Settled().events().in_flight() <= 2; });
  EXPECT_GT(locks.total().count(), 0);

  std::list<Process> racing;
  for (const Words& words : switches)
    racing.emplace_back(Join({Installed("bin/jvmtap"), "--dir", rig.dir()}, words));
  Eventually("the first of them", [&] { return !racing.front().err().empty(); });
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_THAT(jvm->out() + jvm->err(), Not(HasSubstr("WARNING")));
  for (Process& cli : racing) EXPECT_LE(cli.Finish(), 1);
}

}  // namespace
}  // namespace jvmtap::rig

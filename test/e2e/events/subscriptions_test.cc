// Subscriptions and defaults on real JVMs, against what the workload was told to do and against the
// JVM's own trace of its JVMTI events.
#include <csignal>

#include "absl/strings/str_cat.h"
#include "jvmtap/v1/gc.pb.h"
#include "test/e2e/events/tail.h"

namespace jvmtap::rig {
namespace {

using Subscriptions = EachJdk;
ON_END_JDKS(Subscriptions);
using Control = OneJdk;

constexpr char kPlanted[] = "Happenings$Planted";

TEST_P(Subscriptions, ThatOverlapEachGetExactlyTheirEvents) {
  const auto jvm = StartHappenings(rig, jdk, {"-Xcheck:jni"});
  Tell(*jvm, "a-early load 1");
  Tail as(rig, {"events", "tail", "class-load,thread-end", "--threads", "a*", "--stacks"});
  Tail ts(rig, {"events", "tail", "class-load", "--threads", "*t"});
  Tail sampled(rig,
               {"events", "tail", "class-load", "--threads", "only-sampled", "--one-in", "10"});
  EXPECT_FALSE(KindOf(rig, "class-load").enabled());
  // "resident", and no others: the threads below start later.
  EXPECT_EQ(KindOf(rig, "class-load").enabled_threads(), 1);
  TellAll(*jvm, {"ab load 3", "at load 5", "bt load 7", "bb load 11", "resident load 2",
                 "only-sampled load 50", "lambda-t lambda 2"});
  // Its threads have their kind for the whole JVM now, and then for themselves again.
  {
    const Tail all(rig, {"events", "tail", "class-load"});
    TellAll(*jvm, {"ac load 1", "bc load 1"});
  }
  Eventually("the end of that", [&] { return !KindOf(rig, "class-load").enabled(); });
  Tell(*jvm, "resident load 4");
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_THAT(jvm->out() + jvm->err(), Not(HasSubstr("WARNING")));

  const std::vector<v1::Event> loads = as.Finish(kPlanted);
  EXPECT_THAT(Counts(loads), ElementsAre(Pair("class-load ab", 3), Pair("class-load ac", 1),
                                         Pair("class-load at", 5)));
  EXPECT_TRUE(HasFrame(loads.at(0).thread().stack(), "Happenings$Loader.plant"));
  std::vector<v1::Event> ends = as.Finish();
  std::erase_if(ends, [](const v1::Event& event) { return event.kind() != "thread-end"; });
  EXPECT_THAT(Counts(ends), ElementsAre(Pair("thread-end ab", 1), Pair("thread-end ac", 1),
                                        Pair("thread-end at", 1)));
  EXPECT_THAT(Counts(ts.Finish(kPlanted)),
              ElementsAre(Pair("class-load at", 5), Pair("class-load bt", 7),
                          Pair("class-load resident", 6)));
  EXPECT_THAT(Counts(ts.Finish("Happenings$$Lambda")), ElementsAre(Pair("class-load lambda-t", 1)));
  EXPECT_THAT(Counts(sampled.Finish()), ElementsAre(Pair("class-load only-sampled", 5)));
}

TEST_P(Subscriptions, TurnWaitsOnForTheirThreadsOnly) {
  const auto jvm =
      StartHappenings(rig, jdk, {}, "disable=monitor-wait,disable=lock-wait,waits=off");
  Tell(*jvm, "warm block 1");
  Tail waits(rig,
             {"events", "tail", "monitor-wait", "lock-wait", "other-wait", "--threads", "in-*"});
  Tail slow(rig, {"events", "tail", "monitor-wait", "--threads", "in-*", "--threshold", "1m"});
  TellAll(*jvm, {"in-1 block 3", "out block 2", "in-2 lock 2", "out lock 2", "in-3 latch 4",
                 "out latch 4"});
  // The others' waits were never recorded, rather than left out later.
  const v1::QueryLocksResponse history = rig.Locks({v1::LOCK_KEY_WAITER_THREAD});
  for (const v1::LockRow& row : history.rows())
    EXPECT_THAT(row.waiter().thread_name(), testing::StartsWith("in-"));
  EXPECT_THAT(history.rows(), Not(IsEmpty()));
  EXPECT_THAT(rig.Cli({"locks"}).err, HasSubstr("jvmtap events enable monitor-wait"));
  jvm->Finish();
  EXPECT_THAT(Counts(waits.Finish("Gate")), ElementsAre(Pair("monitor-wait in-1", 3)));
  const std::vector<v1::Event> locks = waits.Finish("ReentrantLock");
  EXPECT_THAT(Counts(locks), ElementsAre(Pair("lock-wait in-2", 2)));
  for (const v1::Event& wait : locks) EXPECT_GT(wait.duration_ns(), 10'000'000);
  EXPECT_EQ(Counts(waits.Finish("CountDownLatch"))["other-wait in-3"], 4);
  EXPECT_THAT(slow.Finish(), IsEmpty());
}

TEST_P(Subscriptions, CoverTheLifeOfThreadsClassesAndCode) {
  const auto jvm = StartHappenings(rig, jdk, {"-Xmx64m", "-XX:+UseSerialGC", "-XX:-Inline"});
  Tail tail(rig, {"events", "tail", "thread-start,compilation,resource-exhausted,gc-pause",
                  jdk.major == 8 ? "gc-pause" : "class-unload"});
  TellAll(*jvm, {"loader load 6", "resident gc 2", "greedy exhaust 1", "hot deposit 200000"});
  EXPECT_EQ(KindOf(rig, "class-unload").unavailable(), jdk.major == 8 ? "it needs JDK 11" : "");
  // The JVM reports these two on a thread of its own, some time later.
  const auto count = [&](const std::string& kind, const std::string& subject) {
    return std::ranges::count_if(tail.Received().events(), [&](const v1::Event& event) {
      return event.kind() == kind && event.subject() == subject;
    });
  };
  Eventually("the unloading",
             [&] { return jdk.major == 8 || count("class-unload", kPlanted) >= 6; });
  Eventually("the compilation", [&] {
    // The JVM drops a queued compilation if its method is no longer called.
    Tell(*jvm, "resident deposit 2000");
    return count("compilation", "Happenings$Account.deposit") > 0;
  });
  jvm->Finish();
  std::map<std::string, int> counts = Counts(tail.Finish());
  for (const std::string thread : {"loader", "greedy", "hot"})
    EXPECT_EQ(counts["thread-start " + thread], 1);
  EXPECT_THAT(Counts(tail.Finish("Java heap space")),
              ElementsAre(Pair("resource-exhausted greedy", 1)));
  EXPECT_EQ(count("class-unload", kPlanted), jdk.major == 8 ? 0 : 6);
  EXPECT_GE(counts["gc-pause "], 3);
}

// Whether the JVM's own trace has an event on, for any thread.
bool JvmRaises(const Process& jvm, const std::string& event) {
  const std::string trace = jvm.out();
  const size_t on = trace.rfind("# Enabling event " + event + "\n");
  const size_t off = trace.rfind("# Disabling event " + event + "\n");
  return on != std::string::npos && (off == std::string::npos || off < on);
}

TEST_F(Control, NothingStaysOnWhenItsClientOrDaemonOrTimeIsGone) {
  const auto jvm = StartHappenings(rig, jdk, {"-XX:TraceJVMTI=ec+", "-Xlog:jvmti=trace"});
  const auto await = [&](const std::string& event, bool on) {
    Eventually(event + (on ? " on" : " off"), [&] { return JvmRaises(*jvm, event) == on; });
  };
  rig.Settled();
  const std::string before = rig.Cli({"events", "list"}).out;
  EXPECT_TRUE(JvmRaises(*jvm, "MonitorContendedEnter"));
  EXPECT_FALSE(JvmRaises(*jvm, "ClassLoad"));

  Tail killed(rig, {"events", "tail", "class-load", "--threads", "res*"});
  EXPECT_TRUE(JvmRaises(*jvm, "ClassLoad"));
  EXPECT_THAT(rig.Cli({"events"}).out, HasSubstr(absl::StrCat("pid ", killed.cli.pid())));
  const absl::Time killed_at = absl::Now();
  killed.cli.Signal(SIGKILL);
  await("ClassLoad", false);
  EXPECT_LT(absl::Now() - killed_at, absl::Seconds(2));
  await("ThreadStart", false);
  Eventually("the same list", [&] { return rig.Cli({"events", "list"}).out == before; });

  // The agent keeps the time itself.
  Tail timed(rig, {"events", "tail", "thread-end", "--for", "500ms"});
  rig.daemon().Signal(SIGSTOP);
  await("ThreadEnd", false);
  rig.daemon().Signal(SIGCONT);
  EXPECT_EQ(timed.cli.Finish(), 0);

  // An agent that is held up may get the order together with its end.
  Eventually("CompiledMethodLoad to have been on", [&] {
    EXPECT_EQ(rig.Cli({"events", "enable", "compilation", "--for", "300ms"}).exit_status, 0);
    return jvm->out().find("Enabling event CompiledMethodLoad") != std::string::npos;
  });
  await("CompiledMethodLoad", false);

  EXPECT_EQ(rig.Cli({"events", "disable", "monitor-wait"}).exit_status, 0);
  EXPECT_FALSE(JvmRaises(*jvm, "MonitorContendedEnter"));
  await("MonitorContendedEntered", false);
  EXPECT_EQ(rig.Cli({"events", "enable", "thread-start"}).exit_status, 0);
  Tail orphan(rig, {"events", "tail", "class-load"});
  rig.StopDaemon(SIGKILL);
  await("ClassLoad", false);
  await("ThreadStart", false);
  await("MonitorContendedEnter", true);
  EXPECT_EQ(orphan.cli.Finish(), 1);
}

TEST_F(Control, DefaultsComeFromCallersThenOptionsThenFlags) {
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon({"--enable-events", "thread-start,thread-end", "--disable-events", "lock-owner"});
  const auto jvm = StartHappenings(rig, jdk, {}, "disable=thread-end,enable=class-load");
  const auto state = [&](const std::string& name) {
    const v1::EventKind kind = KindOf(rig, name);
    return (kind.enabled() ? "on, " : "off, ") + kind.default_set_by();
  };
  Eventually("the flags", [&] { return state("thread-start") == "on, daemon flag"; });
  EXPECT_EQ(state("lock-owner"), "off, daemon flag");
  EXPECT_EQ(state("thread-end"), "off, agent option");
  EXPECT_EQ(state("gc-pause"), "on, built in");
  ExpectRefusal(rig.Cli({"deadlocks"}), 1, "jvmtap events enable lock-owner");

  // What a default turned on is kept for those who come later.
  Tell(*jvm, "earlier load 2");
  rig.Settled();
  EXPECT_THAT(
      rig.Cli({"events", "tail", "class-load", "--threads", "earl*", "--recent", "--for", "100ms",
               "--format", "csv"})
          .out,
      testing::ContainsRegex(
          "^time,kind,duration_ns,thread,.*class-load,,earlier #[0-9]+,Happenings.Planted"));

  rig.Cli({"events", "disable", "Happenings", "class-load"});
  EXPECT_THAT(state("class-load"), testing::MatchesRegex("off, .*@.*, pid [0-9]+"));
  rig.Cli({"events", "reset", "class-load"});
  EXPECT_EQ(state("class-load"), "on, agent option");
}

TEST_P(Subscriptions, PausesThatFellWhileTheyWereOffAreAGap) {
  const auto jvm = StartHappenings(rig, jdk, {"-XX:+UseSerialGC"});
  const auto pauses = [&] {
    Tell(*jvm, "resident gc 1");
    rig.Settled();
    return rig.Call<v1::GetGcResponse>(v1::GetGcRequest());
  };
  const int64_t before = pauses().total().count();
  rig.Cli({"events", "disable", "gc-pause"});
  rig.Settled();
  Tell(*jvm, "resident gc 3");
  rig.Cli({"events", "enable", "gc-pause"});
  rig.Settled();
  const v1::GetGcResponse after = pauses();
  EXPECT_EQ(after.total().count(), before + 1);
  EXPECT_THAT(rig.Cli({"gc"}).err, HasSubstr("gap"));
}

TEST_F(Control, ARenamedThreadIsFollowed) {
  const auto jvm = StartHappenings(rig, jdk);
  const Tail tail(rig, {"events", "tail", "class-load", "--threads", "renamed"});
  EXPECT_EQ(KindOf(rig, "class-load").enabled_threads(), 0);
  Tell(*jvm, "resident rename 1");
  Eventually("the new name", [&] { return KindOf(rig, "class-load").enabled_threads() == 1; });
}

TEST_F(Control, ASlowReaderGetsACountedGapAndSlowsNobody) {
  // Far more than the daemon and the connection hold for one reader.
  constexpr int kRounds = 12;
  constexpr int kEach = 5000;
  const auto jvm = StartHappenings(rig, jdk, {}, "watches=on");
  const Words watch = {"watch", "field", "Happenings$Account.balance"};
  Tail slow(rig, Join(watch, {"--stacks", "--for", "5m"}));
  Tail sparse(rig, Join(watch, {"--one-in", "1000", "--for", "5m"}));
  slow.cli.Signal(SIGSTOP);
  for (int round = 1; round <= kRounds; ++round) {
    Tell(*jvm, absl::StrCat("resident deposit ", kEach));
    Eventually("the other reader",
               [&] { return sparse.Received().events_size() == round * kEach / 1000; });
  }
  slow.cli.Signal(SIGCONT);
  jvm->Finish();
  EXPECT_EQ(slow.cli.Finish(), 0);
  const v1::SubscribeResponse received = slow.Received();
  EXPECT_GT(received.missed_by_reader(), 0);
  EXPECT_EQ(received.events_size() + received.missed_by_reader(), kRounds * kEach);
  EXPECT_THAT(slow.cli.err(), HasSubstr("note: gap of"));
}

TEST_F(Control, BadRequestsNameTheirCause) {
  const auto jvm = StartHappenings(rig, jdk);
  const auto refuses = [&](const Words& words, int exit_status, const std::string& cause) {
    ExpectRefusal(rig.Cli(words), exit_status, cause);
  };
  refuses({"events", "tail", "gc-pause,class-load", "--threads", "a*"}, 1,
          "gc-pause can be on only for the whole JVM");
  refuses({"events", "tail", "class-load", "--threads", std::string(128, 'a')}, 1, "127 bytes");
  refuses({"events", "tail", "class-load", "--threshold", "1ms"}, 1, "has a duration");
  refuses({"events", "tail", "class-load", "--for", "25h"}, 1, "to 24h");
  refuses({"events", "tail", "class-load", "--for", "soon"}, 2, "--for: 'soon'");
  refuses({"events", "tail", "Happenings", "clas-load"}, 2, "'clas-load' is no kind");
  refuses({"events", "enable", "field-read"}, 1, "jvmtap watch");
  refuses({"watch", "field", "Happenings$Account.balance"}, 1, "watches=on");
  refuses({"watch", "method", "deposit"}, 2, "com.shop.Cart.total");
}

}  // namespace
}  // namespace jvmtap::rig

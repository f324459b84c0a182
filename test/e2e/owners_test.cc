#include <re2/re2.h>

#include <cmath>
#include <fstream>
#include <map>

#include "absl/strings/str_format.h"
#include "jvmtap/v1/counters.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

class Owners : public EachJdk {
 protected:
  // Samples come slowly where each stops the world.
  int64_t Samples(int64_t usually) const {
    return LongRun() ? 1500 : jdk.major < 17 ? usually / 4 : usually;
  }

  int64_t Counter(const std::string& name) const {
    v1::GetCountersRequest request;
    request.add_globs(name);
    return rig.Call<v1::GetCountersResponse>(request).counters(0).number();
  }

  // Empty if the sampled shares fit the waiting that each holder has counted.
  static std::string Misfits(const v1::QueryLocksResponse& reply,
                             const std::map<std::string, double>& caused) {
    double all_caused = 0;
    double on_holders = 0;
    for (const auto& [holder, ns] : caused) {
      all_caused += ns;
      on_holders += OwnerShare(reply, "Holders." + holder);
    }
    // About four standard deviations of a share; with 1,500 samples the promised five points.
    const double tolerance = LongRun() ? 0.05 : 2.5 / std::sqrt(reply.total().samples());
    const auto all_ns = static_cast<double>(reply.total().total_ns());
    // The rest of the waiting is hand-over, whose length is up to the machine.
    std::string misfits = on_holders > 0.8 * all_caused / all_ns - tolerance ? "" : " all";
    std::string figures =
        absl::StrFormat("%d samples, %.0f%% on holders; counted/sampled:", reply.total().samples(),
                        100 * on_holders);
    for (const auto& [holder, ns] : caused) {
      const double share = OwnerShare(reply, "Holders." + holder);
      // On a starved machine a brief holder is gone before its stack is taken. That time is then
      // nobody's, and must not become another's.
      if (share >= ns / all_ns + tolerance ||
          (LongRun() && std::abs(share / on_holders - ns / all_caused) > tolerance))
        misfits += " " + holder;
      absl::StrAppendFormat(&figures, " %s %.1f/%.1f", holder, 100 * ns / all_caused,
                            100 * share / on_holders);
    }
    std::cout << figures << "\n";
    return misfits;
  }

  void ExpectBlameAsCounted(const std::string& kind, bool is_virtual) {
    const auto jvm = is_virtual ? rig.Java(jdk, {kEnoughCarriers, "Holders", kind, "virtual"},
                                           "virtual-threads=on")
                                : rig.Java(jdk, {"Holders", kind});
    jvm->Await("ready");
    rig.Settled();
    jvm->Say("");
    v1::QueryLocksRequest guards;
    guards.mutable_filter()->set_waiter_frame("Guard$*.hold");
    std::string misfits;
    SampleUntil(rig, guards, Samples(240), [&] {
      jvm->Say("");
      std::map<std::string, double> caused;
      for (const char* holder : {"computing", "sleeping", "reading", "rarely"})
        caused[holder] = static_cast<double>(jvm->AwaitNumber(holder));
      const v1::QueryLocksResponse reply = rig.Locks({v1::LOCK_KEY_OWNER_STACK}, guards);
      EXPECT_TRUE(reply.sampled());
      EXPECT_EQ(reply.total().total_ns(), rig.Locks({}, guards).total().total_ns());
      misfits = Misfits(reply, caused);
      jvm->Say("");
      return misfits.empty() || LongRun();
    });
    EXPECT_EQ(misfits, "");
    EXPECT_EQ(
        ShareOf(rig.Locks({v1::LOCK_KEY_OWNER_POOL}, guards),
                [](const v1::LockRow& row) { return row.owner().pool().starts_with("ForkJoin"); }),
        0);
  }

  void ExpectNothingOutsideBlamed(const std::string& kind) {
    const auto jvm =
        rig.Java(jdk, {"-XX:+UseParallelGC", "-XX:-UseCountedLoopSafepoints", "CountedLoop", kind});
    const int64_t line_inside = jvm->AwaitNumber("line-inside");
    v1::QueryLocksRequest request;
    request.mutable_filter()->set_waiter_thread("cruncher-*");
    rig.Settled();
    AwaitSamples(rig, request, LongRun() ? 200 : jdk.major < 17 ? 10 : 40);
    const v1::QueryLocksResponse reply =
        rig.Locks({v1::LOCK_KEY_OWNER_POOL, v1::LOCK_KEY_OWNER_STACK}, request);
    for (const v1::LockRow& row : reply.rows()) {
      const auto& frames = row.owner().stack().frames();
      if (frames.empty()) continue;
      const auto loop = std::ranges::find(frames, "loop", &v1::Frame::method);
      const bool is_locking = frames[0].class_name().starts_with("java.util.concurrent");
      // One that has just got the lock is still on the line before.
      const int64_t line = loop != frames.end() ? loop->line() : 0;
      EXPECT_TRUE(is_locking || line == line_inside || line == line_inside - 1)
          << row.DebugString();
    }
    EXPECT_GT(
        ShareOf(reply, [](const v1::LockRow& row) { return row.owner().pool() == "cruncher-#"; }),
        0);
  }
};
ON_JDKS_FROM(8, Owners);

TEST_P(Owners, OfMonitorsAreBlamedAsTheyCount) { ExpectBlameAsCounted("monitor", false); }
TEST_P(Owners, OfLocksAreBlamedAsTheyCount) { ExpectBlameAsCounted("lock", false); }
TEST_P(Owners, OfMonitorsAreNotBlamedForCodeOutside) { ExpectNothingOutsideBlamed("monitor"); }
TEST_P(Owners, OfLocksAreNotBlamedForCodeOutside) { ExpectNothingOutsideBlamed("lock"); }

TEST_P(Owners, ThatNoLockRecordsAreFoundAsTheyRelease) {
  const auto jvm = rig.Java(jdk, {"-Xcheck:jni", "Ownerless"});
  jvm->Await("running");
  rig.Settled();
  for (const char* lock : {"*ReentrantReadWriteLock*", "*StampedLock", "*Semaphore*"}) {
    v1::QueryLocksRequest request = OfClass(lock);
    request.mutable_filter()->set_waiter_thread("quick-*");
    v1::QueryLocksResponse reply;
    double share = 0;
    SampleUntil(rig, request, 60, [&] {
      reply = rig.Locks({v1::LOCK_KEY_OWNER_STACK}, request);
      // How long a hand-over takes is up to the machine.
      const double held = ShareOf(
          reply, [](const v1::LockRow& row) { return row.holding() != v1::HOLDING_HAND_OVER; });
      share = OwnerShare(reply, "Ownerless.slow") / held;
      return share > 0.7 && reply.rows(0).holding() == v1::HOLDING_RELEASED;
    });
    EXPECT_GT(share, 0.7) << reply.DebugString();
    EXPECT_EQ(reply.rows(0).holding(), v1::HOLDING_RELEASED);
  }
  EXPECT_THAT(jvm->out(), Not(HasSubstr("WARNING")));
}

TEST_P(Owners, AreSampledForReentriesWhichStayOutOfTheExactFigures) {
  const auto jvm = rig.Java(jdk, {"-Xcheck:jni", "Reentry"});
  jvm->Await("running");
  rig.Settled();
  for (const char* waiter : {"notified", "signalled"}) {
    v1::QueryLocksRequest request;
    request.mutable_filter()->set_waiter_thread(waiter);
    v1::QueryLocksRequest reentries = request;
    reentries.set_scope(v1::WAIT_SCOPE_REENTRY);
    double share = 0;
    SampleUntil(rig, reentries, 10, [&] {
      share = OwnerShare(rig.Locks({v1::LOCK_KEY_OWNER_STACK}, reentries), "Reentry.linger");
      return share > 0.5;
    });
    EXPECT_GT(share, 0.5) << waiter;
    const v1::QueryLocksResponse exact = rig.Locks({}, request);
    EXPECT_GT(exact.set_aside_ns(), 4 * exact.total().total_ns()) << waiter;
  }
  EXPECT_THAT(jvm->out(), Not(HasSubstr("WARNING")));
}

TEST_P(Owners, AreNotLookedForWhileNobodyIsBlocked) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  Tell(*jvm, "park 10");
  const auto rounds = [&] { return StatisticOf(rig.Settled(), "owner_sampling_rounds"); };
  int64_t last = rounds();
  int unchanged = 0;
  Eventually("the sampler to rest", [&] {
    const int64_t now = rounds();
    unchanged = now == std::exchange(last, now) ? unchanged + 1 : 0;
    return unchanged == 3;
  });
  EXPECT_GT(last, 0);
}

TEST_P(Owners, CostNoSafepointOrFewOnes) {
  const auto jvm =
      rig.Java(jdk, {"-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0",
                     "-XX:+UseSerialGC", "-Xmn256m", "Holders", "monitor"});
  jvm->Await("ready");
  jvm->Say("");
  rig.Settled();
  AwaitSamples(rig, OfClass("Guard*"), 10);
  const int64_t safepoints = Counter("sun.rt.safepoints");
  const int64_t stacks = StatisticOf(rig.Settled(), "owner_stacks_taken");
  AwaitSamples(rig, OfClass("Guard*"), Samples(120));
  const v1::GetStatusResponse status = rig.Settled();
  if (jdk.major >= 17) {
    // The JIT compiler causes a few of its own.
    EXPECT_LT(Counter("sun.rt.safepoints") - safepoints,
              (StatisticOf(status, "owner_stacks_taken") - stacks) / 10);
  } else {
    EXPECT_GT(Counter("sun.rt.safepoints"), safepoints);
  }
}

TEST_P(Owners, MonitorWaitsAgreeWithTheFlightRecorder) {
  const std::string recording = rig.dir() + "/run.jfr";
  std::ofstream(rig.dir() + "/monitors.jfc")
      << R"(<configuration version="2.0"><event name="jdk.JavaMonitorEnter">)"
      << R"(<setting name="enabled">true</setting><setting name="threshold">0 ms</setting></event></configuration>)";
  const auto jvm = rig.Java(jdk, {"-XX:StartFlightRecording=dumponexit=true,settings=" + rig.dir() +
                                      "/monitors.jfc,filename=" + recording,
                                  "Holders", "monitor"});
  jvm->Await("ready");
  jvm->Say("");
  Eventually("enough waits",
             [&] { return rig.Locks({}, OfClass("Guard*")).total().count() >= 300; });
  jvm->Say("");
  jvm->Await("done");
  ASSERT_EQ(jvm->Finish(), 0);
  Process sum({Jdks().back().Tool("java"), "-cp", WorkloadClassPath(), "RecordingSum", recording,
               "Guard$Monitor"});
  const v1::LockRow ours = rig.Locks({}, OfClass("Guard*")).total();
  const int64_t count = sum.AwaitNumber("count");
  const int64_t ns = sum.AwaitNumber("nanos");
  EXPECT_NEAR(ours.count(), count, count * 0.02);
  EXPECT_LT(ours.total_ns(), ns * 1.02);
  // The recorder's times include the agent's callbacks, in which a thread may be descheduled.
  EXPECT_GT(ours.total_ns(), ns - std::max(ns / 50, sum.AwaitNumber("longest") + ns / 200));
  std::cout << "jvmtap " << ours.count() << " waits, " << ours.total_ns() << " ns; JFR " << count
            << ", " << ns << "\n";
}

class VirtualOwners : public Owners {};
ON_JDKS_FROM(21, VirtualOwners);

TEST_P(VirtualOwners, OfMonitorsAreBlamedAndNotTheirCarriers) {
  ExpectBlameAsCounted("monitor", true);
}

TEST_P(VirtualOwners, OfLocksAreBlamedAndNotTheirCarriers) { ExpectBlameAsCounted("lock", true); }

TEST_P(VirtualOwners, MonitorsAreCoveredByDefaultAndTheAnswerSaysWhatIsNot) {
  const auto jvm = rig.Java(jdk, {"-Xcheck:jni", "Holders", "monitor", "virtual"});
  jvm->Await("ready");
  jvm->Say("");
  rig.Settled();
  AwaitSamples(rig, OfClass("Guard*"), 30);
  const v1::QueryLocksResponse reply =
      rig.Locks({v1::LOCK_KEY_WAITER_POOL, v1::LOCK_KEY_OWNER_POOL}, OfClass("Guard*"));
  for (const v1::LockRow& row : reply.rows()) {
    EXPECT_EQ(row.waiter().pool(), "worker-#");
    EXPECT_EQ(row.waiter().kind(),
              jdk.major < 24 ? v1::THREAD_KIND_PINNED : v1::THREAD_KIND_VIRTUAL);
    EXPECT_THAT(row.owner().pool(), testing::AnyOf("", "worker-#", "janitor"));
  }
  EXPECT_THAT(rig.Cli({"locks"}).err, HasSubstr("virtual-threads=on"));
  EXPECT_THAT(jvm->out(), Not(HasSubstr("WARNING")));
}

TEST_P(VirtualOwners, PinnedSleepsAreShown) {
  const auto jvm = rig.Java(jdk, {"VirtualCrowd", "pinned"});
  jvm->Await("done");
  rig.Settled();
  const std::string output =
      rig.Cli({"locks", "--waits", "--pinned", "--by", "waiter-thread,waiter-frame"}).out;
  EXPECT_TRUE(RE2::PartialMatch(
      output, R"(pinner #\d+ \(virtual, pinned\) +VirtualCrowd\$SlowToStart.<clinit>)"))
      << output;
}

TEST_P(VirtualOwners, InTheirMillionsStayWithinTheCap) {
  const int64_t threads = LongRun() ? 1'000'000 : 50'000;
  const auto jvm = rig.Java(jdk, {"-Xmx4g", "VirtualCrowd", "queue", std::to_string(threads)},
                            "virtual-threads=on");
  jvm->Await("queued");
  EXPECT_EQ(rig.Locks({}, OfClass("*ReentrantLock*")).total().in_progress(), 4096);
  jvm->Say("");
  // Even without the agent, a million take longer than a test waits for one thing.
  while (jvm->AwaitNumber("tenths-left") != 0) {
  }
  jvm->Await("done");
  const v1::GetStatusResponse status = rig.Settled();
  const v1::EventAccount& events = status.events();
  EXPECT_GE(events.observed(), threads);
  EXPECT_EQ(events.observed(),
            events.aggregated() + events.dropped_no_slot() + events.dropped_no_buffer());
  EXPECT_LT(StatisticOf(status, "agent_memory_bytes"), 12 << 20);
  std::cout << "agent memory " << StatisticOf(status, "agent_memory_bytes") << "\n";
}

class Service : public EachJdk {};
ON_JDKS_FROM(11, Service);

TEST_P(Service, ASlowAppenderIsTheFirstRow) {
  const auto shop = rig.Java(jdk, {"Shop", rig.dir(), "2000"});
  const Process customers({jdk.Tool("java"), "-cp", WorkloadClassPath(), "Customers",
                           shop->Await("port"), "8", "3600"});
  for (const int waits : {100, 500, 1000})
    Eventually("orders", [&] { return rig.Locks({}, OfClass("*log4j*")).total().count() > waits; });
  const RE2 story(R"((?s)^[^\n]*\n\norg.apache.log4j.Logger@\w+ cost.*held here.*SlowDisk.write.*)"
                  R"(WriterAppender.subAppend.*by\n.*exec-#.*waited.*Category.callAppenders)");
  v1::LockRow first;
  std::string overview;
  SampleUntil(rig, OfClass("*log4j*"), jdk.major < 17 ? 10 : 30, [&] {
    first = rig.Locks({v1::LOCK_KEY_LOCK_CLASS, v1::LOCK_KEY_OWNER_FRAME}).rows(0);
    overview = rig.Cli({"locks"}).out;
    return first.owner().frame().class_name() == "Shop$SlowDisk" &&
           RE2::PartialMatch(overview, story);
  });
  EXPECT_EQ(first.lock().class_name(), "org.apache.log4j.Logger");
  EXPECT_EQ(first.owner().frame().class_name() + "." + first.owner().frame().method(),
            "Shop$SlowDisk.write");
  EXPECT_TRUE(RE2::PartialMatch(overview, story)) << overview;
}

TEST_P(Service, AStarvedPoolIsAnOtherWaitAndIdleWorkersAreSetAside) {
  const auto jvm = rig.Java(jdk, {"StarvedPool"});
  jvm->Await("done");
  const auto count = [&](v1::WaitScope scope, const char* frame) {
    v1::QueryLocksRequest request;
    request.set_scope(scope);
    return CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}, request), frame);
  };
  constexpr char kBorrow[] = "com.zaxxer.hikari.util.ConcurrentBag.borrow";
  constexpr char kGetTask[] = "java.util.concurrent.ThreadPoolExecutor.getTask";
  EXPECT_GE(count(v1::WAIT_SCOPE_OTHER, kBorrow), 5);
  // A borrower may also block on a class that another thread is loading.
  EXPECT_EQ(rig.Locks({}, OfClass("*SynchronousQueue*")).total().count(), 0);
  EXPECT_EQ(count(v1::WAIT_SCOPE_OTHER, kGetTask), 0);
  EXPECT_GE(count(v1::WAIT_SCOPE_IDLE, kGetTask), 5);
}

}  // namespace
}  // namespace jvmtap::rig

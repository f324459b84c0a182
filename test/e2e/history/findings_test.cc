#include <csignal>

#include "jvmtap/v1/counters.pb.h"
#include "test/e2e/history/planted.h"

namespace jvmtap::rig {
namespace {

using Findings = Planted;

// These take little CPU and need some time, so they run together.
TEST_F(Findings, OfWaitingAndGrowthRankFirstAndHealthyJvmsHaveNone) {
  const Words small = {"-XX:+UseSerialGC", "-Xmx512m", "-Xmn8m"};
  const Words healthy = {"idle", "steady-service", "steady-garbage"};
  std::vector<std::unique_ptr<Process>> jvms;
  for (const std::string& name : healthy) jvms.push_back(Plant(name, {"-Xmx256m"}));
  for (const char* fault : {"heap-leak", "direct-leak", "native-leak", "class-leak", "thread-leak",
                            "deadlock", "hot-lock", "starved-pool", "drained-pool"}) {
    jvms.push_back(
        Plant(fault, Join(small, {"-XX:MaxDirectMemorySize=4g", "-XX:MetaspaceSize=4g"})));
  }
  EXPECT_THAT(Await("deadlock", v1::FINDING_KIND_DEADLOCK).evidence(0),
              HasSubstr("waits for a java.lang.Object"));
  Await("hot-lock", v1::FINDING_KIND_HOT_LOCK);
  Eventually("the owner", [&] {
    return Diagnosis("hot-lock").findings(0).title().find("held in Faults.writeUnderLock") !=
           std::string::npos;
  });
  EXPECT_THAT(Await("starved-pool", v1::FINDING_KIND_STARVED_POOL).evidence(0),
              HasSubstr("Faults.getConnection"));
  // The first list may have come before the last worker's wait.
  Eventually("all workers", [&] {
    return testing::Value(Await("drained-pool", v1::FINDING_KIND_STARVED_POOL).evidence(0),
                          testing::ContainsRegex("6 threads .*Faults.getConnection"));
  });
  Await("thread-leak", v1::FINDING_KIND_THREAD_GROWTH);
  Await("class-leak", v1::FINDING_KIND_METASPACE_GROWTH);
  Await("heap-leak", v1::FINDING_KIND_HEAP_GROWTH);
  EXPECT_THAT(Await("direct-leak", v1::FINDING_KIND_NATIVE_GROWTH).title(),
              testing::ContainsRegex("[Dd]irect buffers"));
  EXPECT_THAT(Await("native-leak", v1::FINDING_KIND_NATIVE_GROWTH).title(), HasSubstr("alloc"));
  for (const std::string& name : healthy) {
    const Outcome outcome = rig.Cli({"diagnose", name});
    EXPECT_THAT(Diagnosis(name).findings(), testing::IsEmpty()) << outcome.out;
    EXPECT_THAT(outcome.out, testing::ContainsRegex("nothing found|throttles"));
    EXPECT_THAT(outcome.out, HasSubstr("CPU hot spots"));
  }
  EXPECT_THAT(rig.Cli({"top"}).out,
              testing::ContainsRegex("FINDING\ndeadlock .*2 threads are deadlocked"));
}

TEST_F(Findings, OfAFreezeComeWhileItLastsAndAfterwards) {
  const auto java = Plant("idle");
  rig.Settled();
  const absl::Time start = absl::Now();
  java->Signal(SIGSTOP);
  EXPECT_THAT(Await("idle", v1::FINDING_KIND_FROZEN).cost(), HasSubstr("nothing has come"));
  EXPECT_THAT(rig.Cli({"diagnose", "--since", "1s"}).out, HasSubstr("1. the process does not run"));
  Eventually("a longer freeze", [&] { return Diagnosis("idle").jvm().data_age().seconds() >= 4; });
  java->Signal(SIGCONT);
  rig.Settled();
  // Its several threads have all overslept, but that is one freeze.
  const absl::Duration stopped = absl::Now() - start;
  EXPECT_THAT(Await("idle", v1::FINDING_KIND_FROZEN).cost(), HasSubstr("frozen for"));
  v1::GetCountersRequest frozen;
  frozen.add_globs("jvmtap.process.frozen_ns");
  EXPECT_LT(rig.Call<v1::GetCountersResponse>(frozen).counters(0).number(),
            absl::ToInt64Nanoseconds(stopped));
}

TEST_F(Findings, OfALockThatWasHotBeforeTheAttach) {
  Process java({jdk.Tool("java"), "-cp", WorkloadClassPath(), "Faults", "kept-lock"});
  java.Await("running");
  ASSERT_EQ(rig.Cli({"attach", std::to_string(java.pid()), "--name", "late"}).exit_status, 0);
  EXPECT_THAT(Await("late", v1::FINDING_KIND_HOT_LOCK).title(), HasSubstr("Faults.sleepHolding"));
}

TEST_F(Findings, OfPinnedThreads) {
  // Later JDKs no longer pin in synchronized.
  const std::vector<Jdk> jdks = Jdks(21);
  if (jdks.empty() || jdks[0].major > 23) GTEST_SKIP() << "it needs JDK 21";
  const auto java = Plant("pinned", {kEnoughCarriers}, nullptr, jdks.data());
  EXPECT_THAT(Await("pinned", v1::FINDING_KIND_PINNED_THREADS).evidence(0),
              HasSubstr("Faults.sleepHolding"));
}

struct Fault {
  const char* name;
  v1::FindingKind kind;
  Words flags;
};

void PrintTo(const Fault& fault, std::ostream* out) { *out << fault.name; }

class BusyFindings : public Planted, public testing::WithParamInterface<Fault> {};

TEST_P(BusyFindings, RankFirst) {
  const Fault& fault = GetParam();
  const auto java = Plant(fault.name, fault.flags);
  if (fault.kind == v1::FINDING_KIND_UNBALANCED_WORKERS) {
    rig.Settled();
    ASSERT_EQ(rig.Cli({"gc", "--detail", "5m"}).exit_status, 0);
  }
  Await(fault.name, fault.kind);
}

INSTANTIATE_TEST_SUITE_P(
    , BusyFindings,
    testing::Values(Fault{"live-heap",
                          v1::FINDING_KIND_GC_OVERHEAD,
                          {"-XX:+UseSerialGC", "-Xmx56m", "-Xmn24m"}},
                    Fault{"outrun",
                          v1::FINDING_KIND_ALLOCATION_STALLS,
                          {"-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC", "-Xmx96m"}},
                    Fault{"medium-lived",
                          v1::FINDING_KIND_PREMATURE_PROMOTION,
                          {"-XX:+UseSerialGC", "-Xms96m", "-Xmx96m", "-Xmn8m"}},
                    Fault{"burst",
                          v1::FINDING_KIND_EVACUATION_FAILURE,
                          {"-XX:+UseG1GC", "-Xms64m", "-Xmx64m", "-Xmn48m"}},
                    Fault{"humongous",
                          v1::FINDING_KIND_HUMONGOUS_CHURN,
                          {"-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "-XX:G1HeapRegionSize=1m"}},
                    Fault{"deep-stack",
                          v1::FINDING_KIND_UNBALANCED_WORKERS,
                          {"-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "-Xmn64m",
                           "-XX:ParallelGCThreads=2", "-XX:-UseDynamicNumberOfGCThreads"}},
                    Fault{"counted-loop",
                          v1::FINDING_KIND_SLOW_SAFEPOINTS,
                          {"-XX:+UseSerialGC", "-XX:-TieredCompilation", "-Xbatch",
                           "-XX:-UseCountedLoopSafepoints"}},
                    Fault{"steady-service",
                          v1::FINDING_KIND_CODE_CACHE_FULL,
                          {"-Xcomp", "-XX:TieredStopAtLevel=3", "-XX:+SegmentedCodeCache",
                           "-XX:NonNMethodCodeHeapSize=8m", "-XX:ProfiledCodeHeapSize=1m",
                           "-XX:NonProfiledCodeHeapSize=1m", "-XX:-UseCodeCacheFlushing"}}),
    [](const auto& fault) { return v1::FindingKind_Name(fault.param.kind).substr(13); });

TEST_F(Findings, OfAContainersLimits) {
  const Cgroup cpu("cpu", "cpu.cfs_quota_us", 8'000);
  const Cgroup memory("memory", "memory.limit_in_bytes", 300 << 20);
  if (!cpu.exists() || !memory.exists()) GTEST_SKIP() << "it needs to make cgroups, of version 1";
  const auto busy = Plant("busy", {}, &cpu);
  const Cgroup within(&memory);
  const auto oversized = Plant("idle", {"-Xmx1g"}, &within);
  EXPECT_THAT(Await("busy", v1::FINDING_KIND_CPU_THROTTLING).evidence(0),
              HasSubstr("8.00 ms of CPU in every 100 ms"));
  EXPECT_THAT(Await("idle", v1::FINDING_KIND_LIMIT_MISFIT).evidence(0),
              HasSubstr("the limit is 300 MB"));
}

}  // namespace
}  // namespace jvmtap::rig

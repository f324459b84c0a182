#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

class Stacks : public EachJdk {
 protected:
  // Runs StackChurn in verify mode and gives its process.
  std::unique_ptr<Process> Churn(const Words& jvm_options, const std::string& mode) {
    const int64_t waits = LongRun() ? 2'000'000 : 200'000;
    // The plugins' waits are counted, so the buffers must outlast a stall of the daemon.
    auto jvm = rig.Java(jdk, Join(jvm_options, {"StackChurn", absl::StrCat(waits), mode}),
                        mode == "unload" ? "verify=on,memory=64" : "verify=on");
    jvm->Await("done");
    const v1::GetStatusResponse status = rig.Settled();
    EXPECT_EQ(StatisticOf(status, "stacks_wrong"), 0);
    EXPECT_GT(StatisticOf(status, "stacks_verified"), waits * 3 / 4);
    EXPECT_EQ(status.events().aggregated() + status.events().dropped_no_buffer(),
              status.events().observed());
    std::cout << "verified " << StatisticOf(status, "stacks_verified") << " of "
              << status.events().observed() << "\n";
    return jvm;
  }
};
ON_JDKS_FROM(8, Stacks);

TEST_P(Stacks, EqualThrowablesWithInlinedFramesAndLines) {
  // The main thread's join must not be among the drops.
  const auto jvm = rig.Java(jdk, {"KnownStack", "20", "300000"}, "waits=off");
  const Words expected = absl::StrSplit(jvm->Await("stack"), ' ');
  const v1::QueryLocksResponse reply = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  // A daemon that is starved of CPU cannot keep up with such a loop.
  const auto row = std::ranges::max_element(reply.rows(), {}, &v1::LockRow::count);
  ASSERT_NE(row, reply.rows().end());
  EXPECT_EQ(row->count() + reply.events().dropped_no_buffer(), 300'000);
  Words actual;
  for (const v1::Frame& frame : row->waiter().stack().frames()) {
    actual.push_back(absl::StrCat(frame.class_name(), ".", frame.method(), ":", frame.line()));
  }
  // The Throwable is made one line before the call that parks.
  ASSERT_EQ(actual.size(), expected.size() + 3);
  EXPECT_THAT(actual[0], HasSubstr("Unsafe.park:0"));
  EXPECT_THAT(actual[3], HasSubstr("KnownStack.bottom:"));
  EXPECT_EQ(Words(actual.begin() + 4, actual.end()), Words(expected.begin() + 1, expected.end()));
  EXPECT_FALSE(row->waiter().stack().truncated());
}

TEST_P(Stacks, AreMarkedWhenTruncatedAndStillReused) {
  const auto jvm = rig.Java(jdk, {"KnownStack", "400", "2000"}, "verify=on");
  jvm->Await("done");
  const v1::QueryLocksResponse reply = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  const auto row = std::ranges::find(reply.rows(), 2000, &v1::LockRow::count);
  ASSERT_NE(row, reply.rows().end());
  EXPECT_EQ(row->waiter().stack().frames_size(), 512);
  EXPECT_TRUE(row->waiter().stack().truncated());
  const v1::GetStatusResponse status = rig.Settled();
  EXPECT_EQ(StatisticOf(status, "stacks_truncated"), 2000);
  EXPECT_GT(StatisticOf(status, "stacks_verified"), 1900);
  EXPECT_EQ(StatisticOf(status, "stacks_wrong"), 0);
}

TEST_P(Stacks, VerifyInTheInterpreter) { Churn({"-Xint"}, "steady"); }

TEST_P(Stacks, VerifyUnderDeoptimisation) { Churn({"-Xbatch"}, "deoptimise"); }

TEST_P(Stacks, VerifyInATinyCodeCache) {
  Churn({"-XX:ReservedCodeCacheSize=2600k", "-XX:InitialCodeCacheSize=2600k",
         "-XX:Tier3InvocationThreshold=20"},
        "deoptimise");
}

TEST_P(Stacks, VerifyAndKeepTheirNamesWhileClassesUnload) {
  const auto jvm = Churn({"-XX:+UseSerialGC", "-Xmx32m"}, "unload");
  const v1::QueryLocksResponse reply = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  std::map<std::string, int64_t> by_plugin;
  for (const v1::LockRow& row : reply.rows()) {
    if (!HasFrame(row.waiter().stack(), "StackChurn.fromPlugin")) continue;
    by_plugin[row.waiter().stack().frames(4).class_name()] += row.count();
  }
  EXPECT_THAT(jvm->out(), HasSubstr(absl::StrCat("plugins ", by_plugin.size(), "\n")));
  EXPECT_THAT(by_plugin, testing::Each(testing::Pair(HasSubstr("StackChurn$Plugin"), 1000)));
  EXPECT_THAT(rig.Cli({"counters", "--match", "java.cls.unloadedClasses"}).out,
              Not(HasSubstr("=0\n")));
}

class ServiceStacks : public EachJdk {};
ON_JDKS_FROM(11, ServiceStacks);

TEST_P(ServiceStacks, Verify) {
  const auto shop = rig.Java(jdk, {"Shop", rig.dir(), "0"}, "verify=on");
  const std::string port = shop->Await("port");
  v1::GetStatusResponse status;
  do {
    OutputOf({jdk.Tool("java"), "-cp", WorkloadClassPath(), "Customers", port, "32",
              LongRun() ? "20" : "2"});
    status = rig.Settled();
    ASSERT_EQ(StatisticOf(status, "stacks_wrong"), 0);
  } while (StatisticOf(status, "stacks_verified") < (LongRun() ? 20'000 : 500));
  std::cout << "verified " << StatisticOf(status, "stacks_verified") << " of "
            << status.events().observed() << "\n";
}

using Metadata = OneJdk;

TEST_F(Metadata, IsRenewedWhenFullWithoutLosingWaits) {
  // A slow Thread.join would be an event, but no wait for a lock.
  const auto jvm = rig.Java(jdk, {"ParkLoop", "60", "4096"}, "memory=5,verify=on,waits=off");
  jvm->Await("ready");
  for (int i = 0; i < 3; ++i) {
    Tell(*jvm, "4096");
    rig.Settled();
  }
  const v1::GetStatusResponse status = rig.Settled();
  EXPECT_GE(StatisticOf(status, "metadata_resets"), 3);
  EXPECT_EQ(StatisticOf(status, "stacks_wrong"), 0);
  EXPECT_LT(StatisticOf(status, "agent_memory_bytes"), 2 << 20);
  const v1::QueryLocksResponse reply = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  EXPECT_EQ(reply.total().count(), status.events().observed());
  EXPECT_GT(CountUnder(reply, "ParkLoop.loop"), 0);
}

TEST_F(Metadata, AndStatisticsCanBeReset) {
  const auto jvm = rig.Java(jdk, {"-Xint", "Idle"});
  jvm->Await("ready");
  Tell(*jvm, "park 100");
  EXPECT_GE(StatisticOf(rig.Settled(), "stacks_reused"), 99);
  EXPECT_EQ(rig.Cli({"status", "--reset", "--reset-metadata"}).exit_status, 0);
  EXPECT_EQ(StatisticOf(rig.Settled(), "stacks_total"), 0);
  Tell(*jvm, "park 100");
  EXPECT_EQ(StatisticOf(rig.Settled(), "stacks_walked"), 1);
  // The same stack under a new id is still one row.
  EXPECT_THAT(rig.Locks({v1::LOCK_KEY_WAITER_STACK}).rows(),
              Contains(testing::Property(&v1::LockRow::count, 200)));
}

}  // namespace
}  // namespace jvmtap::rig

#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "jvmtap/v1/counters.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

using Values = std::map<std::string, std::string>;

Values Parse(const std::string& output) {
  Values values;
  for (const absl::string_view line : absl::StrSplit(output, '\n')) {
    if (line.find('=') != absl::string_view::npos)
      values.insert(absl::StrSplit(line, absl::MaxSplits('=', 1)));
  }
  return values;
}

class Counters : public EachJdk {};
ON_JDKS_FROM(8, Counters);

TEST_P(Counters, EqualJcmds) {
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon({"--show-secrets"});
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  Tell(*jvm, "gc");
  const auto jcmd = [&] {
    return Parse(OutputOf({jdk.Tool("jcmd"), absl::StrCat(jvm->pid()), "PerfCounter.print"}));
  };
  const Values before = jcmd();
  rig.Settled();
  const Values ours = Parse(rig.Cli({"counters"}).out);
  const Values after = jcmd();

  ASSERT_GT(before.size(), 150);
  EXPECT_EQ(ours.size(), after.size());
  size_t steady = 0;
  for (const auto& [name, value] : before) {
    ASSERT_TRUE(ours.contains(name)) << name;
    if (value == after.at(name)) {
      EXPECT_EQ(ours.at(name), value) << name;
      ++steady;
    } else if (!value.starts_with('"')) {
      // Such as the clock.
      const auto [low, high] = std::minmax({std::stoll(value), std::stoll(after.at(name))});
      EXPECT_THAT(std::stoll(ours.at(name)), testing::AllOf(testing::Ge(low), testing::Le(high)))
          << name;
    }
  }
  EXPECT_GT(steady, before.size() * 8 / 10);
}

TEST_P(Counters, ArriveWithoutSharedMemoryAndWithSecretsMasked) {
  const auto jvm = rig.Java(
      jdk, {"-XX:+PerfDisableSharedMem", "-Ddb.password=hunter2 hunter3", "Idle", "hunter4"});
  jvm->Await("ready");
  rig.Settled();
  const std::string output = rig.Cli({"counters"}).out + rig.Cli({"ps", "--format", "json"}).out;
  EXPECT_THAT(output, HasSubstr("-XX:+PerfDisableSharedMem -Ddb.password=***"));
  EXPECT_THAT(output, Not(HasSubstr("hunter")));
}

TEST_P(Counters, AreUnavailableWithoutPerfDataAndTheRestWorks) {
  const auto jvm = rig.Java(jdk, {"-XX:-UsePerfData", "Idle"});
  jvm->Await("ready");
  Tell(*jvm, "park 3");
  EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 3);
  const Outcome counters = rig.Cli({"counters"});
  EXPECT_EQ(counters.exit_status, 1);
  EXPECT_THAT(counters.err, HasSubstr("-XX:-UsePerfData"));
  AwaitPrinted(rig, {"memory"}, "start the JVM with -XX:NativeMemoryTracking=summary");
}

TEST_P(Counters, OfOurOwnAgreeWithTheBeansAndTheKernel) {
  const auto jvm =
      rig.Java(jdk, {"-XX:+UseSerialGC", "-Xmn100m", "-Xcheck:jni", "-Xbatch", "Garbage"});
  jvm->Await("ready");
  for (const char* command : {"beans", "direct 5", "churn 40"}) Tell(*jvm, command);
  jvm->Say("beans");
  std::map<std::string, int64_t> expected = {{"heap.used_bytes", jvm->AwaitNumber("heap")}};
  expected["pools.eden.used_bytes"] = expected["heap.used_bytes"];
  expected["pools.metaspace.used_bytes"] = jvm->AwaitNumber("metaspace");
  if (const int64_t code = jvm->AwaitNumber("code"); jdk.major > 8)
    expected["pools.code_cache.used_bytes"] = code;
  expected["buffers.direct.used_bytes"] = jvm->AwaitNumber("direct");
  expected["buffers.mapped.count"] = 0;
  expected["threads.blocked"] = 0;
  const std::string proc = "/proc/" + std::to_string(jvm->pid());
  Values ours;
  const auto agree = [&] {
    // Each time, since the agent has files open during a reading.
    expected["process.descriptors"] =
        std::distance(std::filesystem::directory_iterator(proc + "/fd"), {});
    expected["process.threads"] =
        std::distance(std::filesystem::directory_iterator(proc + "/task"), {});
    ours = Parse(rig.Cli({"counters", "--match", "jvmtap.*"}).out);
    return std::ranges::all_of(expected, [&](const auto& entry) {
      const auto found = ours.find("jvmtap." + entry.first);
      return found != ours.end() &&
             std::abs(std::stoll(found->second) - entry.second) <= entry.second / 10;
    });
  };
  EXPECT_NO_THROW(Eventually("agreement", agree))
      << testing::PrintToString(ours) << testing::PrintToString(expected);
  EXPECT_GT(std::stoll(ours.at("jvmtap.process.user_cpu_ns")), 0);
}

TEST_P(Counters, HaveTimesAndChangesOverARange) {
  const auto jvm = rig.Java(jdk, {"-XX:+UseSerialGC", "Idle"});
  jvm->Await("ready");
  Tell(*jvm, "gc");
  v1::GetCountersRequest request;
  request.add_globs("sun.gc.collector.1.[it]*");
  // Until a whole second lies after that collection.
  for (int i = 0; i < 4; ++i) rig.Settled();
  *request.mutable_range()->mutable_since() =
      rig.Call<v1::GetCountersResponse>(request).range().until();
  Tell(*jvm, "gc");
  Tell(*jvm, "gc");
  rig.Settled();
  const auto reply = rig.Call<v1::GetCountersResponse>(request);
  const v1::Counter& count = reply.counters(0);
  EXPECT_EQ(std::tuple(count.number(), count.change(), count.unit(), count.variability()),
            std::tuple(3, 2, v1::COUNTER_UNIT_EVENTS, v1::VARIABILITY_MONOTONIC));
  EXPECT_THAT(reply.counters(1).change(),
              testing::AllOf(testing::Gt(0), testing::Lt(reply.counters(1).ns())));
  const std::string classes = rig.Cli({"counters", "--classes"}).out;
  EXPECT_THAT(classes, testing::ContainsRegex("classes loaded +[1-9][0-9][0-9]"));
  EXPECT_THAT(classes, testing::ContainsRegex("time to initialise .* ms"));
}

}  // namespace
}  // namespace jvmtap::rig

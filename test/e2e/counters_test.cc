#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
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
  EXPECT_THAT(
      rig.Cli({"memory"}).err,
      HasSubstr(
          "no native memory data for Idle: start the JVM with -XX:NativeMemoryTracking=summary"));
}

}  // namespace
}  // namespace jvmtap::rig

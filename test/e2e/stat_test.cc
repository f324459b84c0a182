#include "absl/strings/str_split.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

std::vector<Words> Tokens(const std::string& output) {
  std::vector<Words> lines;
  for (const absl::string_view line : absl::StrSplit(output, '\n', absl::SkipEmpty())) {
    lines.push_back(absl::StrSplit(line, ' ', absl::SkipEmpty()));
  }
  return lines;
}

class Stat : public EachJdk {
 protected:
  void ExpectSameAsJstat(const std::string& collector, const Words& options) {
    // The JVM must be quiet, so nothing is compiled late and the agent runs no command.
    const auto jvm = rig.Java(
        jdk, {"-XX:+UnlockExperimentalVMOptions", collector, "-Xmx128m", "-Xbatch", "Garbage"},
        "internals=off");
    jvm->Await("ready");
    Tell(*jvm, "gc");
    Tell(*jvm, "churn 200");
    const std::string pid = std::to_string(jvm->pid());
    rig.Settled(pid);
    for (const std::string& option : options) {
      std::vector<Words> ours;
      std::vector<Words> theirs;
      // They may differ only while a concurrent cycle is finishing.
      for (int attempt = 0; attempt < 5 && (attempt == 0 || ours != theirs); ++attempt) {
        if (attempt > 0) rig.Settled(pid);
        theirs = Tokens(OutputOf({jdk.Tool("jstat"), "-J-XX:TieredStopAtLevel=1", option, pid}));
        ours = Tokens(rig.Cli({"stat", option, pid}).out);
      }
      EXPECT_EQ(ours, theirs) << collector << " " << option;
      EXPECT_EQ(theirs.size(), 2);
    }
  }
};
ON_JDKS_FROM(8, Stat);

TEST_P(Stat, PrintsWhatJstatDoes) {
  const Words all =
      absl::StrSplit(OutputOf({jdk.Tool("jstat"), "-options"}), '\n', absl::SkipEmpty());
  EXPECT_EQ(all.size(), 12);
  ExpectSameAsJstat("-XX:+UseG1GC", all);
  Words collectors = {"-XX:+UseSerialGC", "-XX:+UseParallelGC"};
  if (jdk.major >= 11) collectors.emplace_back("-XX:+UseZGC");
  if (jdk.major >= 17) collectors.emplace_back("-XX:+UseShenandoahGC");
  for (const std::string& collector : collectors)
    ExpectSameAsJstat(collector, LongRun() ? all : Words{"-gccause", "-gcnew"});
}

using StatOptions = OneJdk;

TEST_F(StatOptions, RepeatLinesAndHeadersUntilTheCountOrTheJvmsEnd) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  rig.Settled();
  std::vector<Words> lines;
  // After a slow first answer, the other lines are due at once.
  Eventually("timestamps that advance", [&] {
    lines = Tokens(rig.Cli({"stat", "-class", "-t", "-h2", "Idle", "200ms", "3"}).out);
    return lines.size() != 5 || std::stod(lines[4][0]) > std::stod(lines[1][0]);
  });
  ASSERT_EQ(lines.size(), 5);
  EXPECT_EQ(lines[0], (Words{"Timestamp", "Loaded", "Bytes", "Unloaded", "Bytes", "Time"}));
  EXPECT_EQ(lines[3], lines[0]);
  EXPECT_EQ(Tokens(rig.Cli({"stat", "-gcutil", "-h", "1", "Idle", "10", "2"}).out).size(), 4);
  EXPECT_EQ(rig.Cli({"stat", "-gcutl"}).exit_status, 2);

  Process endless({Installed("bin/jvmtap"), "--dir", rig.dir(), "stat", "-gc", "Idle", "50"});
  jvm->Finish();
  EXPECT_EQ(endless.Finish(), 0);
}

}  // namespace
}  // namespace jvmtap::rig

#include <google/protobuf/util/json_util.h>
#include <re2/re2.h>

#include <csignal>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

using Cli = OneJdk;

TEST_F(Cli, RunStartsADaemonThatOutlivesTheJvm) {
  rig.StopDaemon(SIGTERM);
  Process jvm(
      {Installed("bin/jvmtap"), "run", "--dir", rig.dir(), "--name", "ran", "--label", "a:b", "--",
       jdk.Tool("java"), "-cp", WorkloadClassPath(), "Idle", "--help", "[x,y]"},
      {kNoDiscovery});
  jvm.Await("ready");
  pid_t daemon = 0;
  ASSERT_TRUE(RE2::PartialMatch(jvm.err(), R"(started jvmtapd \(pid (\d+)\))", &daemon))
      << jvm.err();
  const absl::Cleanup stop = [&] { kill(daemon, SIGKILL); };
  EXPECT_TRUE(ReadFile("/proc/" + std::to_string(jvm.pid()) + "/cmdline")
                  .ends_with(std::string("--help\0[x,y]\0", 13)));
  AwaitPrinted(rig, {"memory", "ran"}, "Java Heap");
  jvm.Say("halt");
  EXPECT_EQ(jvm.Finish(), 7);
  rig.Settled();
  EXPECT_THAT(rig.Cli({"ps"}).out, testing::ContainsRegex("ran .* exited .* a:b"));
  EXPECT_THAT(rig.Cli({"memory", "ran"}).out, HasSubstr("Java Heap"));
}

TEST_F(Cli, RunReachesAJvmBehindAScript) {
  Process jvm({Installed("bin/jvmtap"), "--dir", rig.dir(), "run", "--", "sh", "-c",
               "exec " + jdk.Tool("java") + " -cp " + WorkloadClassPath() + " Idle"},
              {kNoDiscovery});
  jvm.Await("ready");
  rig.Settled();
  EXPECT_THAT(jvm.err(), Not(HasSubstr("started jvmtapd")));
  AwaitPrinted(rig, {"memory", "Idle"}, "Java Heap");
}

TEST_F(Cli, RunLetsAJvmWriteItsArchive) {
  if (Jdks(17).empty()) GTEST_SKIP() << "needs JDK 17";
  const std::string archive = rig.dir() + "/idle.jsa";
  Process jvm({Installed("bin/jvmtap"), "--dir", rig.dir(), "run", "--", Jdks().back().Tool("java"),
               "-XX:ArchiveClassesAtExit=" + archive, "-cp", WorkloadClassPath(), "Idle"},
              {kNoDiscovery});
  EXPECT_EQ(jvm.Finish(), 0) << jvm.out();
  EXPECT_THAT(jvm.err(), HasSubstr("so it runs without"));
  EXPECT_FALSE(ReadFile(archive).empty());
}

TEST_F(Cli, LocksAgreeInEveryFormat) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  Tell(*jvm, "park 1234");
  rig.Settled();
  jvm->Finish();
  const v1::QueryLocksResponse truth = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  const auto row = std::ranges::find(truth.rows(), 1234, &v1::LockRow::count);
  ASSERT_NE(row, truth.rows().end());
  const std::string total_ns = std::to_string(row->total_ns());
  const auto output = [&](const char* format) {
    return rig.Cli({"locks", "--by", "waiter-stack", "--format", format}).out;
  };

  EXPECT_THAT(output("table"), HasSubstr("1,234"));
  EXPECT_THAT(output("csv"), HasSubstr("\n" + total_ns + ",1234,"));
  EXPECT_TRUE(RE2::PartialMatch(
      output("folded"), R"((?m)^Idle\.main:\d+;Idle\.park:\d+;.*Unsafe\.park )" + total_ns + "$"))
      << output("folded");
  v1::QueryLocksResponse parsed;
  ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(output("json"), &parsed).ok());
  EXPECT_EQ(CountUnder(parsed, "Idle.park"), 1234);
  EXPECT_THAT(rig.Cli({"locks", "--by", "waiter-stack", "--since", "1h"}).out,
              HasSubstr("Idle.park"));
  EXPECT_THAT(rig.Cli({"locks", "--by", "waiter-stack", "--until", "1h"}).out,
              Not(HasSubstr("Idle.park")));
  const std::string soon =
      absl::FormatTime("%H:%M", absl::Now() + absl::Minutes(10), absl::LocalTimeZone());
  EXPECT_THAT(rig.Cli({"locks", "--by", "waiter-stack", "--since", "1h", "--until", soon}).out,
              HasSubstr("Idle.park"));
}

TEST_F(Cli, ReadsAndWritesTimesInAZoneThatTzSpellsOut) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  const absl::Time start = absl::FromUnixSeconds(rig.Settled().jvm().start_time().seconds());
  const auto in_tokyo = [](absl::Time time) {
    return absl::FormatTime("%Y-%m-%d %H:%M:%S", time, absl::FixedTimeZone(9 * 3600));
  };
  const auto locks = [&](const Words& range) {
    return RunToEnd(Join({Installed("bin/jvmtap"), "--dir", rig.dir(), "locks"}, range),
                    {"TZ=JST-9"})
        .out;
  };
  EXPECT_THAT(locks({"--since", in_tokyo(start - absl::Minutes(1))}),
              HasSubstr(" from " + in_tokyo(start)));
  EXPECT_THAT(locks({"--until", in_tokyo(start + absl::Minutes(1))}),
              HasSubstr(" from " + in_tokyo(start)));
  EXPECT_THAT(locks({"--until", in_tokyo(start - absl::Minutes(1))}), HasSubstr("no data"));
}

TEST_F(Cli, TopOnATerminalOpensTheMarkedJvmAndRestoresTheScreen) {
  const auto running = rig.Java(jdk, {"Idle"}, "name=running");
  const auto ended = rig.Java(jdk, {"Idle"}, "name=ended");
  rig.Settled("running");
  rig.Settled("ended");
  ended->Finish();
  rig.Settled("ended");
  Process top({"script", "-qefc", "exec \"$CLI\" top", "/dev/null"},
              {"SHELL=/bin/sh", "CLI=" + Installed("bin/jvmtap"), "JVMTAP_DIR=" + rig.dir()});
  const auto press = [&](const std::string& keys, const std::string& text) {
    const size_t drawn = top.out().size();
    top.Say(keys);
    Eventually(text, [&] { return top.out().find(text, drawn) != std::string::npos; });
  };
  const std::string mark = "\x1b[7m";
  press("", mark + "running ");
  press("\x1b[B", mark + "ended ");
  press("l", "ended (pid " + std::to_string(ended->pid()) + "): ");
  press("\x1b", mark + "ended ");
  press("q", "\x1b[?25h\x1b[?1049l");
  EXPECT_EQ(top.Finish(), 0);
}

TEST_F(Cli, ExitStatusTellsFailureFromWrongUsage) {
  for (const Words& usage : std::vector<Words>{{},
                                               {"frobnicate"},
                                               {"locks", "--by", "colour"},
                                               {"locks", "--since", "lately"},
                                               {"ps", "--format", "folded"},
                                               {"ps", "--format", "xml"},
                                               {"memory", "diff"},
                                               {"run"}}) {
    const Outcome outcome = rig.Cli(usage);
    EXPECT_EQ(outcome.exit_status, 2) << testing::PrintToString(usage);
    EXPECT_NE(outcome.err, "");
  }
  EXPECT_THAT(rig.Cli({"status"}).err, HasSubstr("no JVM has connected"));
  rig.StopDaemon(SIGKILL);
  const Outcome outcome = rig.Cli({"ps"});
  EXPECT_EQ(outcome.exit_status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("no daemon answers at " + rig.dir()));
}

TEST_F(Cli, EveryCommandHasHelpWithExamples) {
  const std::string help = rig.Cli({"--help"}).out;
  re2::StringPiece commands(help);
  commands.remove_prefix(help.find("Subcommands:"));
  int count = 0;
  for (std::string name; RE2::FindAndConsume(&commands, R"(\n  (\w+)   +[A-Z])", &name); ++count) {
    EXPECT_THAT(rig.Cli({name, "--help"}).out, HasSubstr("Examples:\n  jvmtap " + name));
  }
  EXPECT_GE(count, 11);
}

}  // namespace
}  // namespace jvmtap::rig

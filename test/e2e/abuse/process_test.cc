// What the agent does to its process, and what the process may do to it.
#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "test/e2e/abuse/victim.h"

namespace jvmtap::rig {
namespace {

class Host : public EachJdk {};
INSTANTIATE_TEST_SUITE_P(, Host, testing::ValuesIn(LongRun() ? Jdks() : std::vector{Jdks().back()}),
                         testing::PrintToStringParamName());

TEST_P(Host, ChildrenInheritNoDescriptorOfTheAgent) {
  Process plain(Join({jdk.Tool("java")}, AbuseArguments(jdk)));
  plain.Say("spawn");
  Victim victim(rig, jdk, {});
  victim.jvm().Say("spawn");
  EXPECT_EQ(victim.jvm().Await("inherited"), plain.Await("inherited"));
}

TEST_P(Host, KeepsTheStandardDescriptorsThatItBeganWithout) {
  const Process jvm({"sh", "-c", R"(exec "$@" >&- 2>&-)", "sh", jdk.Tool("java"), rig.Agent(),
                     "-cp", WorkloadClassPath(), "Idle"});
  rig.Settled();
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    std::error_code closed;
    EXPECT_THAT(std::filesystem::read_symlink(absl::StrCat("/proc/", jvm.pid(), "/fd/", fd), closed)
                    .string(),
                Not(testing::ContainsRegex("eventfd|socket:|pipe:")));
  }
}

TEST_P(Host, MayHaveNativeThreadsThatEndWithoutDetaching) {
  const auto jvm =
      std::make_unique<Process>(Join({jdk.Tool("java"), rig.Agent()}, AbuseArguments(jdk)));
  jvm->Await("ready");
  Tell(*jvm, "abandon");
  rig.Settled();
  EXPECT_THAT(rig.Cli({"threads", "--dump"}).out, HasSubstr("undead"));
  EXPECT_EQ(jvm->Finish(), 0);
}

TEST_P(Host, MakesAndUsesAnAotCache) {
  if (jdk.major < 25) GTEST_SKIP() << "needs JDK 25";
  const std::string cache = rig.dir() + "/idle.aot";
  Process training({jdk.Tool("java"), rig.Agent(), "-XX:AOTCacheOutput=" + cache, "-cp",
                    WorkloadClassPath(), "Idle"});
  ASSERT_EQ(training.Finish(), 0) << training.out();
  for (const char* options : {"", "internals=off"}) {
    const Rig own;
    // In this mode the JVM does not start unless it can use the cache.
    const auto jvm = own.Java(jdk, {"-XX:AOTMode=on", "-XX:AOTCache=" + cache, "Idle"}, options);
    jvm->Await("ready");
    Tell(*jvm, "park 7");
    EXPECT_EQ(CountUnder(own.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 7);
    EXPECT_EQ(jvm->Finish(), 0);
    EXPECT_EQ(jvm->out() + jvm->err(), "ready reached\nready reached\n");
  }
}

TEST_P(Host, MayLockItsMemory) {
  Victim victim(rig, jdk, {.options = {"-Xmx64m"}});
  victim.jvm().Say("lock-memory");
  if (victim.jvm().Await("locked") != "true") GTEST_SKIP() << "needs the right to lock memory";
  // Each generation takes the pages of one before.
  for (int i = 0; i < 3; ++i) {
    victim.Inflict({"loaders", 5});
    ASSERT_EQ(rig.Cli({"status", "--reset-metadata"}).exit_status, 0);
  }
  victim.Inflict({"bustle", 50});
  victim.Audit();
  const auto reply = rig.Locks({v1::LOCK_KEY_WAITER_STACK}, OfClass("*Ledger"));
  EXPECT_EQ(CountUnder(reply, "Driver.parkBriefly"), reply.total().count());
  victim.End("exit");
}

TEST_P(Host, RunsOnWhereverTheAgentsStartFails) {
  std::string said;
  // The sender thread is the last thing that the agent asks for.
  for (int request = 1; said.find("pthread_create") == std::string::npos; ++request) {
    ASSERT_LT(request, 100);
    Process jvm({jdk.Tool("java"), rig.Agent("enable=class-load,enable=thread-start"), "-Xint",
                 "-XX:+UseSerialGC", "-cp", WorkloadClassPath(), "Idle"},
                {"LD_PRELOAD=" + Built("librefusals.so"), absl::StrCat("REFUSE=", request)});
    jvm.Say("park 10\ngc\npark 10");
    ASSERT_EQ(jvm.Finish(), 0) << request << jvm.out() << jvm.err();
    EXPECT_THAT(jvm.out(), testing::MatchesRegex("(ready reached\n){4}"));
    said = jvm.err();
    EXPECT_THAT(said, testing::MatchesRegex("(jvmtap: [^\n]*; the JVM runs without jvmtap\n)?"));
  }
}

TEST_P(Host, NeedsNothingToBeWritableOrExecutable) {
  const Words java = {jdk.Tool("java"), rig.Agent(), "-cp", WorkloadClassPath(), "Idle"};
  Process jvm(Join({"bwrap", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"}, java));
  jvm.Await("ready");
  Tell(jvm, "park 7");
  EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 7);
  EXPECT_EQ(ShortfallOf(rig.Settled(), "perf_data"), "");
  EXPECT_EQ(jvm.Finish(), 0);
  EXPECT_EQ(jvm.err(), "");

  // The new /tmp hides the run directory. Only the JVM's own directory is there afterwards.
  const Outcome alone = RunToEnd(Join({"unshare", "--map-root-user", "--mount", "sh", "-ec", R"(
      mount -t tmpfs -o noexec none /tmp
      echo park 7 | bwrap --ro-bind / / --dev /dev --bind /tmp /tmp --chdir /tmp "$@"
      find /tmp -mindepth 1)",
                                       "sh"},
                                      java));
  EXPECT_EQ(alone.out + alone.err, "ready reached\nready reached\n/tmp/hsperfdata_root\n");
}

TEST_P(Host, ExitIsDelayedByAFifthOfASecondAtMost) {
  const auto time_exit = [](Process& jvm) {
    const absl::Time start = absl::Now();
    jvm.Say("quit");
    EXPECT_EQ(jvm.Finish(), 0);
    return absl::Now() - start;
  };
  for (const bool stuck : {false, true}) {
    // A busy machine can make any one try slow, but a fault makes all of them slow.
    Eventually("a quick exit", [&] {
      Rig own;
      Process plain({jdk.Tool("java"), "-cp", WorkloadClassPath(), "Idle"});
      const auto jvm = own.Java(jdk, {"Idle"});
      plain.Await("ready");
      jvm->Await("ready");
      own.Settled();
      const std::jthread switcher = stuck ? std::jthread() : SwitchEvents(own, Seed());
      if (stuck) own.daemon().Signal(SIGSTOP);
      Tell(*jvm, "park 100000");
      return time_exit(*jvm) - time_exit(plain) < absl::Milliseconds(200);
    });
  }
}

}  // namespace
}  // namespace jvmtap::rig

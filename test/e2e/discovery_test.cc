#include <csignal>
#include <filesystem>

#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

namespace fs = std::filesystem;

class Discovery : public EachJdk {
 protected:
  Discovery() { Restart(); }

  void Restart() {
    rig.StopDaemon(SIGTERM);
    rig.StartDaemon(DiscoverOwn());
  }

  Words Idle(const Words& options = {}) const {
    return Join(Join({jdk.Tool("java"), "-cp", WorkloadClassPath()}, options), {"Idle", "secret"});
  }
  // As pid 1, with `tmp` as its /tmp.
  static Words InContainer(const std::string& tmp, const Words& command) {
    return Join({"bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1", "--proc", "/proc",
                 "--die-with-parent", "--bind", tmp, "/tmp"},
                command);
  }
  // The test's files may themselves be under /tmp.
  Words ContainedIdle(const ScratchDirectory& tmp) const {
    fs::copy("test/workloads/workloads.jar", tmp.path(), fs::copy_options::skip_existing);
    return InContainer(tmp.path(), {jdk.Tool("java"), "-cp", "/tmp/workloads.jar", "Idle"});
  }
  static bool HasContainers() { return RunToEnd(InContainer("/tmp", {"true"})).exit_status == 0; }

  std::vector<v1::Jvm> AwaitJvms(int count) const {
    v1::ListJvmsResponse reply;
    Eventually("the JVMs", [&] {
      return (reply = rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest())).jvms_size() == count;
    });
    return {reply.jvms().begin(), reply.jvms().end()};
  }
  // The number, or the error.
  std::string Collections(const std::string& jvm) const {
    rig.Settled(jvm);
    const Outcome outcome = rig.Cli({"counters", jvm, "--match", "sun.gc.collector.1.invocations"});
    return outcome.exit_status == 0 ? outcome.out.substr(outcome.out.find('=') + 1) : outcome.err;
  }
  static fs::path PerfFile(const std::string& tmp, pid_t pid) {
    for (const fs::path& user : fs::directory_iterator(tmp)) {
      if (user.filename().string().starts_with("hsperfdata_") &&
          fs::exists(user / std::to_string(pid)))
        return user / std::to_string(pid);
    }
    throw std::runtime_error("no perf data file");
  }
};
ON_JDKS_FROM(8, Discovery);

TEST_P(Discovery, ListsEachJvmOnceAndServesCountersWithoutAnAgent) {
  Process bare(Idle());
  Process hidden(Idle({"-XX:+PerfDisableSharedMem"}));
  const auto tapped = rig.Java(jdk, {"Idle"}, "name=tapped");
  const std::string pid = std::to_string(bare.pid());
  Eventually("discovery of all three", [&] {
    return std::ranges::all_of(AwaitJvms(3),
                               [](const v1::Jvm& jvm) { return jvm.host_pid() != 0; });
  });
  for (const v1::Jvm& jvm : AwaitJvms(3))
    EXPECT_EQ(jvm.agent_version().empty(), jvm.pid() != static_cast<uint32_t>(tapped->pid()));
  bare.Await("ready");
  Tell(bare, "gc");
  EXPECT_EQ(Collections(pid), "1\n");
  EXPECT_EQ(rig.Settled(pid).jvm().java_major(), jdk.major);
  EXPECT_THAT(rig.Cli({"counters", pid}).out,
              testing::AllOf(HasSubstr("Idle ***"), Not(HasSubstr("secret"))));
  EXPECT_THAT(rig.Cli({"safepoints", pid}).out, HasSubstr("Stopped for"));
  EXPECT_THAT(rig.Cli({"locks", pid}).err, HasSubstr("it has no agent"));
  EXPECT_THAT(Collections(std::to_string(hidden.pid())), HasSubstr("-XX:+PerfDisableSharedMem"));

  bare.Finish();
  Eventually("its end", [&] { return rig.Settled(pid).jvm().state() == v1::JVM_STATE_EXITED; });
  EXPECT_EQ(Collections(pid), "1\n");
  // An agent that connects after the daemon has found its process replaces that entry.
  tapped->Signal(SIGSTOP);
  Restart();
  Eventually("its rediscovery", [&] {
    return rig.Settled(std::to_string(hidden.pid())).jvm().state() == v1::JVM_STATE_RUNNING;
  });
  EXPECT_EQ(rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size(), 3);
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon(Join(DiscoverOwn(), {"--max-disk", "0"}));
  AwaitJvms(2);
  tapped->Signal(SIGCONT);
  rig.Settled("tapped");
  EXPECT_EQ(rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size(), 2);
}

TEST_P(Discovery, LooksIntoOtherNamespacesAndKeepsTwoPidOnesApart) {
  if (!HasContainers()) GTEST_SKIP() << "needs namespaces";
  const ScratchDirectory shared_tmp;
  Process first(ContainedIdle(shared_tmp));
  first.Await("ready");
  Tell(first, "gc");
  const v1::Jvm one = AwaitJvms(1)[0];
  EXPECT_EQ(one.pid(), 1);
  EXPECT_GT(one.host_pid(), 1);
  EXPECT_EQ(Collections(one.id()), "1\n");

  Process second(ContainedIdle(shared_tmp));
  second.Await("ready");
  Tell(second, "gc");
  Tell(second, "gc");
  const v1::Jvm two = AwaitJvms(2)[1];
  EXPECT_EQ(two.pid(), 1);
  // What the second JVM does with the first one's file depends on the JDK. Neither may get the
  // other's figures, and both still run.
  EXPECT_THAT(Collections(one.id()), testing::AnyOf("1\n", HasSubstr("same perf data file")));
  EXPECT_THAT(Collections(two.id()), testing::AnyOf("2\n", HasSubstr("no counters")));
  EXPECT_EQ(rig.Settled(two.id()).jvm().state(), v1::JVM_STATE_RUNNING);
}

TEST_P(Discovery, GoesOnWhenFilesAreDeletedOrTruncated) {
  Process bare(Idle());
  const std::string pid = std::to_string(bare.pid());
  const auto tapped = rig.Java(jdk, {"Idle"}, "name=tapped");
  bare.Await("ready");
  AwaitJvms(2);
  rig.Settled(pid);
  const fs::path file = PerfFile("/tmp", bare.pid());
  const fs::path kept = rig.dir() + "/kept";
  fs::create_hard_link(file, kept);
  fs::remove(file);
  for (const char* name : {"agent.sock", "api.sock", "agent.sock.lock", "api.sock.lock"})
    fs::remove(rig.dir() + "/" + name);
  Tell(bare, "gc");
  EXPECT_EQ(Collections(pid), "1\n");
  const auto later = rig.Java(jdk, {"Idle"}, "name=later");
  rig.Settled("later");
  EXPECT_EQ(StatisticOf(rig.Settled("tapped"), "connections"), 1);

  // The JVM itself would die of the truncation, so it is held still.
  bare.Signal(SIGSTOP);
  Eventually("the stop", [&] {
    return ReadFile("/proc/" + pid + "/status").find("stopped") != std::string::npos;
  });
  fs::resize_file(kept, 100);
  EXPECT_THAT(Collections(pid), HasSubstr("cut off or damaged"));
  EXPECT_EQ(rig.Settled(pid).jvm().state(), v1::JVM_STATE_RUNNING);
}

}  // namespace
}  // namespace jvmtap::rig

// Attach, only ever to processes that the test has started.
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "jvmtap/v1/counters.pb.h"
#include "jvmtap/v1/gc.pb.h"
#include "jvmtap/v1/threads.pb.h"
#include "proto/descriptor.h"
#include "test/e2e/events/tail.h"

namespace jvmtap::rig {
namespace {

namespace fs = std::filesystem;

using Attach = EachJdk;
ON_JDKS_FROM(8, Attach);
using AttachTargets = OneJdk;

const Words kAsNobody = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};

Words PlainJava(const Jdk& jdk, const Words& arguments) {
  return Join({jdk.Tool("java"), "-cp", WorkloadClassPath()}, arguments);
}

std::unique_ptr<Process> Ready(const Words& command, const Words& environment = {}) {
  auto process = std::make_unique<Process>(command, environment);
  process->Await("ready");
  return process;
}

Outcome AttachTo(const Rig& rig, pid_t pid, const Words& options = {}) {
  return rig.Cli(Join({"attach", std::to_string(pid)}, options));
}

void ExpectAttached(const Outcome& outcome) {
  EXPECT_EQ(outcome.exit_status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("attached to "));
}

// It has heard no signal, which would have made it print its threads, and goes on working.
void ExpectUnharmed(Process& jvm) {
  Tell(jvm, "a deposit 1");
  EXPECT_EQ(jvm.Finish(), 0);
  EXPECT_THAT(jvm.out(), testing::MatchesRegex("(ready reached\n)+"));
}

void ExpectLocksSeen(const Rig& rig, Process& jvm) {
  const auto count = [&](const std::string& type) {
    v1::QueryLocksRequest request = OfClass("*" + type + "*");
    request.mutable_filter()->set_waiter_thread("waiter");
    return rig.Locks({v1::LOCK_KEY_LOCK_CLASS}, request).total().count();
  };
  TellAll(jvm, {"waiter block 2", "waiter lock 3"});
  EXPECT_EQ(count("Gate"), 2);
  EXPECT_EQ(count("ReentrantLock"), 3);
}

// In PID and mount namespaces of its own, where `mounts` has been run.
Words Contained(const std::string& mounts, const Words& command) {
  return Join(
      Join({"unshare"}, geteuid() == 0 ? Words{} : Words{"--map-root-user"}),
      Join({"--pid", "--mount-proc", "--kill-child", "sh", "-c", mounts + R"( && exec "$@")", "sh"},
           command));
}

pid_t ChildOf(const Process& parent) {
  return std::stoi(
      ReadFile(absl::StrCat("/proc/", parent.pid(), "/task/", parent.pid(), "/children")));
}

std::string HideInstallation() {
  return "mount -t tmpfs none '" +
         fs::canonical(Installed("lib/libjvmtap.so")).parent_path().string() + "'";
}

TEST_P(Attach, GivesEveryFeatureAndASecondTimeIsHarmless) {
  const absl::Time started = absl::Now();
  const auto jvm =
      Ready(PlainJava(jdk, {"-XX:+UseSerialGC", "-XX:NativeMemoryTracking=summary", "Happenings"}));
  // Parks in compiled code, and pauses, from before the attach.
  TellAll(*jvm, {"early lock 1", "early gc 2"});
  const absl::Time ready = absl::Now();
  ExpectAttached(AttachTo(rig, jvm->pid(), {"--name", "late", "--label", "k:v"}));
  const Outcome again = AttachTo(rig, jvm->pid());
  EXPECT_EQ(again.exit_status, 0);
  EXPECT_THAT(again.out,
              HasSubstr("late (pid " + std::to_string(jvm->pid()) + ") has the agent already"));
  // So is one by the JDK's own tool.
  if (jdk.major > 8)
    OutputOf({jdk.Tool("jcmd"), std::to_string(jvm->pid()), "JVMTI.agent_load",
              Installed("lib/libjvmtap.so")});
  EXPECT_EQ(rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size(), 1);

  Tell(*jvm, "late gc 1");
  ExpectLocksSeen(rig, *jvm);
  const v1::GetStatusResponse status = rig.Settled();
  for (const std::string feature :
       {"monitor_waits", "lock_waits", "other_waits", "perf_data", "native_memory", "stack_reuse",
        "lock_owners", "monitor_owners", "threads"})
    EXPECT_EQ(ShortfallOf(status, feature), "") << feature;
  const absl::Time start = absl::FromUnixSeconds(status.jvm().start_time().seconds()) +
                           absl::Nanoseconds(status.jvm().start_time().nanos());
  EXPECT_GT(start, started - absl::Milliseconds(50));
  EXPECT_LT(start, ready - absl::Milliseconds(20));
  EXPECT_EQ(rig.Call<v1::GetGcResponse>(v1::GetGcRequest()).total().count(), 1);
  EXPECT_EQ(KindOf(rig, "compilation").unavailable(), "");
  ExpectUnharmed(*jvm);
}

TEST_F(AttachTargets, KeepTheCountersFromBeforeTheAttach) {
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon(DiscoverOwn());
  const auto jvm = Ready(PlainJava(jdk, {"-XX:+UseSerialGC", "Happenings"}));
  const std::string pid = std::to_string(jvm->pid());
  const auto collections = [&](const v1::TimeRange& range) {
    v1::GetCountersRequest request;
    request.add_globs("sun.gc.collector.1.invocations");
    *request.mutable_range() = range;
    const auto reply = rig.client().Call<v1::GetCountersResponse>(request);
    return reply.ok() && !reply->counters().empty() ? reply->counters(0).number() : -1;
  };
  Tell(*jvm, "early gc 2");
  Eventually("its discovery", [&] { return collections({}) == 2; });
  v1::TimeRange earlier;
  earlier.mutable_until()->set_seconds(absl::ToUnixSeconds(absl::Now()) + 2);
  Eventually("that time to pass", [&] {
    const v1::Jvm about = rig.Settled(pid).jvm();
    return about.start_time().seconds() + about.uptime().seconds() > earlier.until().seconds();
  });
  Tell(*jvm, "early gc 1");
  ExpectAttached(AttachTo(rig, jvm->pid()));
  Eventually("the history", [&] { return collections(earlier) == 2; });
  Eventually("the agent's counters", [&] { return collections({}) == 3; });
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon();
  EXPECT_EQ(collections(earlier), 2);
  EXPECT_EQ(rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size(), 1);
}

TEST_P(Attach, FindsADeadlockThatCameFirst) {
  const auto jvm =
      Ready(PlainJava(jdk, {"Deadlocks", "cycle", "platform", "monitor", "lock", "monitor"}));
  jvm->Say("");
  jvm->Await("planted");
  Eventually("the JDK to see it", [&] {
    return OutputOf({jdk.Tool("jstack"), std::to_string(jvm->pid())}).find("Found 1 deadlock") !=
           std::string::npos;
  });
  ExpectAttached(AttachTo(rig, jvm->pid()));
  v1::ListDeadlocksResponse found;
  Eventually("the deadlock", [&] {
    return (found = rig.Call<v1::ListDeadlocksResponse>(v1::ListDeadlocksRequest()))
               .deadlocks_size() > 0;
  });
  EXPECT_EQ(found.deadlocks_size(), 1);
  const std::string text = rig.Cli({"deadlocks"}).out;
  for (const std::string diner : {"diner-0", "diner-1", "diner-2"})
    EXPECT_THAT(text, HasSubstr(diner));
}

TEST_P(Attach, ReachesAJvmThatSharesNoFileWithIt) {
  if (!LongRun() && jdk.major != Jdks().front().major && jdk.major != Jdks().back().major)
    GTEST_SKIP() << "in a long run";
  const auto container = Ready(Contained("mount -t tmpfs none /tmp && " + HideInstallation(),
                                         PlainJava(jdk, {"Happenings"})));
  const pid_t pid = ChildOf(*container);
  ExpectAttached(AttachTo(rig, pid));
  EXPECT_EQ(rig.Settled().jvm().pid(), 1);
  ExpectLocksSeen(rig, *container);
  Words left;
  for (const auto& entry :
       fs::recursive_directory_iterator(absl::StrCat("/proc/", pid, "/root/tmp"))) {
    if (!entry.is_directory()) left.push_back(entry.path().filename());
  }
  EXPECT_THAT(left, UnorderedElementsAre("1", ".java_pid1", "agent.sock"));

  // The socket was the old daemon's.
  rig.StopDaemon(SIGKILL);
  rig.StartDaemon();
  const Outcome again = AttachTo(rig, pid);
  EXPECT_THAT(again.out, HasSubstr("has the agent already")) << again.err;
  Eventually("the agent", [&] { return rig.Settled().jvm().state() == v1::JVM_STATE_RUNNING; });
  ExpectUnharmed(*container);
}

TEST_F(AttachTargets, AreNotLeftThroughTheirSymbolicLinks) {
  const auto container =
      Ready(Contained("mount -t tmpfs none /tmp", PlainJava(jdk, {"Happenings"})));
  const pid_t pid = ChildOf(*container);
  const std::string tmp = absl::StrCat("/proc/", pid, "/root/tmp/");
  struct stat name_space{};
  stat(absl::StrCat("/proc/", pid, "/ns/pid").c_str(), &name_space);
  const std::string outpost = absl::StrCat(tmp, ".jvmtap-", name_space.st_ino, "-1");

  const ScratchDirectory outside;
  const std::string decoy = outside.path() + "/decoy";
  const Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  decoy.copy(address.sun_path, decoy.size());
  ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  ASSERT_EQ(listen(listener.get(), 8), 0);
  fs::create_symlink(decoy, tmp + ".java_pid1");
  fs::create_symlink(outside.path() + "/trigger", tmp + ".attach_pid1");
  fs::create_symlink(outside.path(), outpost);

  ExpectRefusal(AttachTo(rig, pid), 1, "/tmp/.jvmtap-");
  fs::remove(outpost);
  ExpectAttached(AttachTo(rig, pid));
  EXPECT_FALSE(Descriptor(accept(listener.get(), nullptr, nullptr)).valid());
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(outside.path())), 1);
  ExpectUnharmed(*container);
}

TEST_F(AttachTargets, RootReachesAnotherUsersJvmButNotTheOtherWayRound) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  const ScratchDirectory open;
  chmod(open.path().c_str(), 0755);
  for (const char* name : {"/jdk", "/bin", "/lib"}) fs::create_directory(open.path() + name);
  fs::copy(fs::canonical("test/workloads/workloads.jar"), open.path());
  for (const char* file : {"/bin/jvmtap", "/lib/libjvmtap.so"})
    fs::copy(fs::canonical(Installed(file + 1)), open.path() + file);

  const auto own = Ready(PlainJava(jdk, {"Happenings"}));
  const std::string pid = std::to_string(own->pid());
  ExpectRefusal(
      RunToEnd(Join(kAsNobody, {open.path() + "/bin/jvmtap", "--dir", rig.dir(), "attach", pid})),
      1,
      "/proc/" + pid +
          "/root: Permission denied; the process runs as uid 0 and this command as uid 65534");
  ExpectUnharmed(*own);

  const auto other =
      Ready(Contained(absl::StrCat("mount --bind '", jdk.home, "' ", open.path(), "/jdk && cd /"),
                      Join(kAsNobody, {open.path() + "/jdk/bin/java", "-XX:-UsePerfData", "-cp",
                                       open.path() + "/workloads.jar", "Happenings"})));
  ExpectAttached(AttachTo(rig, ChildOf(*other)));
  ExpectLocksSeen(rig, *other);
  const std::string outpost =
      absl::StrCat("/tmp/.jvmtap-", rig.Settled().jvm().pid_namespace(), "-1");
  ExpectUnharmed(*other);
  EXPECT_EQ(fs::remove_all(outpost), 2);
}

TEST_F(AttachTargets, ThatASignalCouldHarmAreRefusedAndSurvive) {
  // Not Java, and a JVM that has not yet installed its handlers.
  Process other({"cat"});
  ExpectRefusal(AttachTo(rig, other.pid()), 1, "is not a HotSpot JVM");
  EXPECT_EQ(other.Finish(), 0);
  const ScratchDirectory dir;
  const std::string pause = dir.path() + "/pause";
  Process starting(PlainJava(jdk, {"-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup",
                                   "-XX:PauseAtStartupFile=" + pause, "Happenings"}));
  Eventually("the JVM's pause", [&] { return fs::exists(pause); });
  ExpectRefusal(AttachTo(rig, starting.pid()), 1, "still starting");
  fs::remove(pause);
  starting.Await("ready");
  starting.Signal(SIGSTOP);
  Eventually("the stop", [&] {
    return ReadFile(absl::StrCat("/proc/", starting.pid(), "/status")).find("(stopped)") !=
           std::string::npos;
  });
  ExpectRefusal(AttachTo(rig, starting.pid()), 1, "stopped");
  starting.Signal(SIGCONT);
  const fs::path tasks = absl::StrCat("/proc/", starting.pid(), "/task");
  const fs::path thread = std::next(fs::directory_iterator(tasks))->path();
  ExpectRefusal(rig.Cli({"attach", thread.filename()}), 1, "is a thread of process");
  ExpectUnharmed(starting);

  // With -Xrs the listener runs from the start, so only without its socket would a signal be
  // needed.
  const auto reduced = Ready(PlainJava(jdk, {"-Xrs", "Happenings"}));
  const std::string socket = absl::StrCat("/tmp/.java_pid", reduced->pid());
  Eventually("the listener", [&] { return fs::exists(socket); });
  fs::rename(socket, dir.path() + "/socket");
  ExpectRefusal(AttachTo(rig, reduced->pid()), 1, "-Xrs");
  fs::rename(dir.path() + "/socket", socket);
  ExpectAttached(AttachTo(rig, reduced->pid()));
  ExpectUnharmed(*reduced);

  const std::string forbid = "-XX:+DisableAttachMechanism";
  std::ofstream(dir.path() + "/options") << forbid << "\r\n";
  for (const Words& options :
       std::vector<Words>{{forbid},
                          {"-XX:+PerfDisableSharedMem", forbid},
                          {"-XX:-UsePerfData", "-XX:VMOptionsFile=" + dir.path() + "/options"}}) {
    const auto jvm = Ready(PlainJava(jdk, Join(options, {"Happenings"})));
    ExpectRefusal(AttachTo(rig, jvm->pid()), 1, forbid);
    ExpectUnharmed(*jvm);
  }
}

TEST_F(AttachTargets, WithAFullHeapAreRefusedUntilThereIsRoom) {
  const auto jvm = Ready(PlainJava(jdk, {"-XX:+UseSerialGC", "-Xmx64m", "Idle"}));
  Tell(*jvm, "fill");
  ExpectRefusal(AttachTo(rig, jvm->pid()), 1, "heap is nearly full");
  Tell(*jvm, "empty");
  ExpectAttached(AttachTo(rig, jvm->pid()));
  rig.Settled();
  Tell(*jvm, "park 5");
  EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 5);
}

TEST_F(AttachTargets, WithAReadOnlyTmpAreRefusedAndSurvive) {
  const auto container =
      Ready(Contained("mount -t tmpfs -o ro none /tmp", PlainJava(jdk, {"Happenings"})));
  ExpectRefusal(AttachTo(rig, ChildOf(*container)), 1, "Read-only file system");
  ExpectUnharmed(*container);
}

TEST_P(Attach, SucceedsOnlyIfTheAgentRuns) {
  if (!LongRun() && jdk.major != 8 && jdk.major != 21) GTEST_SKIP() << "in a long run";
  const auto container =
      Ready(Contained("mount -t tmpfs -o noexec none /tmp && " + HideInstallation(),
                      PlainJava(jdk, {"Happenings"})));
  ExpectRefusal(AttachTo(rig, ChildOf(*container)), 1, "noexec");
  ExpectUnharmed(*container);

  const auto jvm = Ready(PlainJava(jdk, {"Happenings"}));
  ExpectRefusal(AttachTo(rig, jvm->pid(), {"--agent", "colour=blue"}), 1, "an option is wrong");
  EXPECT_THAT(jvm->err(), HasSubstr("bad option 'colour=blue'"));
  ExpectAttached(AttachTo(rig, jvm->pid()));
  ExpectUnharmed(*jvm);

  const auto disabled = Ready(PlainJava(jdk, {"Happenings"}), {"JVMTAP_DISABLE=1"});
  ExpectRefusal(AttachTo(rig, disabled->pid()), 1, "JVMTAP_DISABLE");
  ExpectUnharmed(*disabled);
  if (jdk.major < 11) return;
  const auto closed = Ready(PlainJava(jdk, {"-XX:-EnableDynamicAgentLoading", "Happenings"}));
  ExpectRefusal(AttachTo(rig, closed->pid()), 1, "EnableDynamicAgentLoading");
  ExpectUnharmed(*closed);
}

}  // namespace
}  // namespace jvmtap::rig

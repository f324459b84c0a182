#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>

#include <csignal>

#include "test/e2e/history/planted.h"

namespace jvmtap::rig {
namespace {

using PostMortem = Planted;

TEST_F(PostMortem, NamesALeakAfterARestartAndFromItsBundleAlone) {
  const ScratchDirectory exports;
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon({"--export-dir", exports.path()});
  const auto java = Plant("direct-leak", {"-XX:MaxDirectMemorySize=4g"});
  Await("direct-leak", v1::FINDING_KIND_NATIVE_GROWTH);
  // A trend that is only just long enough may go again with the next reading.
  Eventually("a longer trend", [&] { return rig.Settled().jvm().uptime().seconds() >= 20; });
  const auto killed =
      google::protobuf::util::TimeUtil::NanosecondsToTimestamp(absl::GetCurrentTimeNanos());
  java->Signal(SIGKILL);

  std::string log;
  Eventually("the post-mortem", [&] {
    return (log = rig.daemon().err()).find("\n{") != std::string::npos && log.ends_with('\n');
  });
  log.erase(0, log.find("\n{") + 1);
  v1::PostMortem logged;
  ASSERT_TRUE(
      google::protobuf::util::JsonStringToMessage(log.substr(0, log.find('\n')), &logged).ok());
  EXPECT_EQ(logged.diagnosis().ending().kind(), v1::ENDING_KIND_VANISHED);
  const std::string before = rig.Cli({"diagnose"}).out;
  EXPECT_THAT(before, testing::ContainsRegex("1. memory keeps growing: [Dd]irect buffers"));

  rig.StopDaemon(SIGKILL);
  rig.StartDaemon();
  EXPECT_EQ(rig.Cli({"diagnose"}).out, before);
  const auto memory = rig.Call<v1::GetMemoryResponse>(v1::GetMemoryRequest());
  EXPECT_LT(killed - memory.resident().time(),
            google::protobuf::util::TimeUtil::SecondsToDuration(2));

  std::map<std::string, std::string> answers;
  for (const char* command :
       {"diagnose", "locks", "gc", "safepoints", "counters", "threads", "deadlocks"})
    answers[command] = rig.Cli({command, "--format", "csv"}).out;
  rig.StopDaemon(SIGTERM);
  std::filesystem::remove_all(rig.dir() + "/data");
  EXPECT_EQ(rig.Cli({"--bundle", logged.bundle(), "diagnose"}).out, before);
  for (const auto& [command, answer] : answers)
    EXPECT_EQ(rig.Cli({"--bundle", logged.bundle(), command, "--format", "csv"}).out, answer)
        << command;
  for (const char* command : {"memory", "status", "ps", "top"})
    EXPECT_EQ(rig.Cli({"--bundle", logged.bundle(), command}).exit_status, 0) << command;
}

TEST_F(PostMortem, TellsAnExitFromAnOutOfMemoryError) {
  const auto leaking =
      Plant("heap-leak", {"-XX:+UseSerialGC", "-Xmx32m", "-XX:+ExitOnOutOfMemoryError"});
  const auto idle = Plant("idle");
  rig.Settled("idle");
  idle->Finish();
  EXPECT_EQ(AwaitEnding("idle").kind(), v1::ENDING_KIND_EXIT);
  const v1::Ending ending = AwaitEnding("heap-leak");
  EXPECT_EQ(leaking->Finish(), 3);
  EXPECT_EQ(ending.kind(), v1::ENDING_KIND_OUT_OF_MEMORY_ERROR) << rig.Cli({"gc", "heap-leak"}).out;
  EXPECT_THAT(ending.text(), HasSubstr("probably"));
}

TEST_F(PostMortem, TellsWhichKindOfMemoryRanOut) {
  if (jdk.major < 17) GTEST_SKIP() << "it needs ZGC";
  const Words serial = {"-XX:+UseSerialGC"};
  const auto classes = Plant("class-leak", Join(serial, {"-XX:MaxMetaspaceSize=32m"}));
  const auto buffers = Plant("direct-leak", Join(serial, {"-XX:MaxDirectMemorySize=250m"}));
  const auto heap = Plant("heap-leak", {"-XX:+UseZGC", "-Xmx64m"});
  EXPECT_THAT(AwaitEnding("class-leak").text(), HasSubstr("metaspace had reached its limit of 32"));
  EXPECT_THAT(AwaitEnding("direct-leak").text(), HasSubstr("direct buffers took"));
  EXPECT_THAT(rig.Cli({"memory", "direct-leak"}).out, HasSubstr("MaxDirectMemorySize is reached"));
  EXPECT_THAT(AwaitEnding("heap-leak").text(), HasSubstr("of a heap of 64"));
}

TEST_F(PostMortem, InfersTheKernelsKill) {
  const Cgroup memory("memory", "memory.limit_in_bytes", 96 << 20);
  if (!memory.exists()) GTEST_SKIP() << "it needs to make a cgroup, of version 1";
  const auto java = Plant("direct-leak", {"-Xmx32m", "-XX:MaxDirectMemorySize=4g"}, &memory);
  EXPECT_EQ(AwaitEnding("direct-leak").kind(), v1::ENDING_KIND_KILLED_AT_LIMIT)
      << rig.Cli({"memory"}).out;
  EXPECT_EQ(java->Finish(), 128 + SIGKILL);
}

TEST_F(PostMortem, OfOneReleaseIsComparedWithTheNext) {
  const std::string bundle = rig.dir() + "/last.jvmtap";
  {
    const auto last = Plant("hot-lock");
    rig.Settled();
    AwaitSamples(rig, {}, 3);
    ASSERT_EQ(rig.Cli({"export", "--output", bundle}).exit_status, 0);
    EXPECT_THAT(rig.Cli({"export", "--output", bundle}).err, HasSubstr("exists"));
    // A JVM can be compared with its own past.
    EXPECT_THAT(rig.Cli({"locks", "--by", "waiter-frame", "--against", bundle}).out,
                HasSubstr("Faults.writeUnderLock\n"));
  }
  const auto next = Plant("idle");
  rig.Settled("idle");
  for (const std::string& against : {bundle, std::string("hot-lock")}) {
    v1::QueryLocksResponse reply;
    const Outcome locks = rig.Cli(
        {"locks", "idle", "--by", "waiter-stack", "--against", against, "--format", "json"});
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(locks.out, &reply).ok()) << locks.err;
    EXPECT_TRUE(reply.rows(0).total_ns() == 0 && reply.rows(0).compared_total_ns() > 0);
    EXPECT_TRUE(HasFrame(reply.rows(0).waiter().stack(), "Faults.work"));
    EXPECT_THAT(rig.Cli({"gc", "idle", "--against", against}).out, HasSubstr("against hot-lock"));
    EXPECT_THAT(rig.Cli({"memory", "idle", "--against", against}).out, HasSubstr("hot-lock"));
  }
  EXPECT_THAT(rig.Cli({"locks", "idle", "--against", "missing.jvmtap"}).err,
              HasSubstr("cannot read missing.jvmtap"));
}

}  // namespace
}  // namespace jvmtap::rig

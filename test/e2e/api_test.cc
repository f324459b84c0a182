#include <re2/re2.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "jvmtap/v1/service.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

using Api = OneJdk;

TEST_F(Api, GrpcurlNeedsNoProtoFile) {
  const char* grpcurl = std::getenv("JVMTAP_GRPCURL");
  if (grpcurl == nullptr) GTEST_SKIP() << "needs grpcurl";
  const auto jvm = rig.Java(jdk, {"Idle"}, "name=curled");
  rig.Settled();
  const auto call = [&](const Words& before, const std::string& what) {
    return OutputOf(
        Join(Join({grpcurl, "-plaintext"}, before), {"unix://" + rig.dir() + "/api.sock", what}));
  };
  EXPECT_THAT(call({}, "list"), HasSubstr("jvmtap.v1.JvmtapService"));
  EXPECT_THAT(call({}, "jvmtap.v1.JvmtapService/ListJvms"), HasSubstr("curled"));
  EXPECT_THAT(
      call({"-d", R"({"globs": ["sun.rt.safepoints"]})"}, "jvmtap.v1.JvmtapService/GetCounters"),
      HasSubstr("\"number\""));
  EXPECT_THAT(call({}, "grpc.health.v1.Health/Check"), HasSubstr("SERVING"));
}

TEST_F(Api, WatchStreamsUntilTheDaemonStopsCleanly) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  rig.Settled();
  v1::WatchRequest request;
  request.mutable_interval()->set_nanos(100'000'000);
  request.mutable_locks()->add_group_by(v1::LOCK_KEY_WAITER_STACK);
  std::vector<int64_t> counts;
  const absl::Status status =
      rig.client().Stream<v1::WatchResponse>(request, [&](const v1::WatchResponse& reply) {
        counts.push_back(CountUnder(reply.locks(), "Idle.park"));
        if (counts.size() == 1) Tell(*jvm, "park 4");
        if (counts.back() == 4) rig.daemon().Signal(SIGTERM);
        return true;
      });
  EXPECT_TRUE(absl::IsUnavailable(status)) << status;
  EXPECT_EQ(counts.front(), 0);
  EXPECT_EQ(rig.daemon().Finish(), 0);
  EXPECT_FALSE(std::filesystem::exists(rig.dir() + "/agent.sock"));
}

TEST_F(Api, LoopbackGivesReadsButNoControl) {
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon({"--listen", "127.0.0.1:0"});
  std::string port;
  ASSERT_TRUE(RE2::PartialMatch(rig.daemon().err(), R"(on port (\d+))", &port));
  const auto jvm = rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "Idle"});
  rig.Settled();
  const Words remote = {"--server", "127.0.0.1:" + port};
  AwaitPrinted(rig, Join(remote, {"memory"}), "Java Heap");
  EXPECT_THAT(rig.Cli(Join(remote, {"memory", "baseline", "x"})).err, HasSubstr("control call"));
  EXPECT_THAT(rig.Cli(Join(remote, {"status", "--reset"})).err, HasSubstr("control call"));
}

TEST_F(Api, SocketsHaveTheirModesAndOneOwner) {
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(rig.dir() + "/api.sock").permissions(), perms{0600});
  EXPECT_EQ(std::filesystem::status(rig.dir() + "/agent.sock").permissions(), perms{0660});
  const Outcome second =
      RunToEnd({Installed("bin/jvmtapd"), "--dir", rig.dir(), "--discover", "none"});
  EXPECT_EQ(second.exit_status, 1);
  EXPECT_THAT(second.err, HasSubstr("another daemon"));
  EXPECT_EQ(rig.Cli({"ps"}).exit_status, 0);
}

// The directory is taken, so a daemon that passed the check would still stop before it listens.
TEST_F(Api, IsRefusedOffLoopback) {
  const Words daemon = {Installed("bin/jvmtapd"), "--dir", rig.dir(), "--discover", "none"};
  for (const Outcome& outcome :
       {RunToEnd(Join(daemon, {"--listen", "0.0.0.0:0"})),
        RunToEnd(daemon, {"JVMTAP_LISTEN=[::]:0", "JVMTAP_TRUST_NETWORK=false"})}) {
    EXPECT_EQ(outcome.exit_status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("not loopback"));
  }
}

TEST_F(Api, ServesManyJvmsAndPagesThroughThem) {
  std::vector<std::unique_ptr<Process>> jvms;
  for (int i = 1; i <= 4; ++i) {
    jvms.push_back(rig.Java(jdk, {"Idle"}, "name=app" + std::to_string(i)));
    jvms.back()->Await("ready");
    Tell(*jvms.back(), "park " + std::to_string(i));
  }
  v1::QueryLocksRequest query;
  query.set_jvm(std::to_string(jvms[2]->pid()));
  EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}, query), "Idle.park"), 3);
  EXPECT_THAT(rig.Cli({"locks"}).err, HasSubstr("there are several JVMs"));

  Words names;
  v1::ListJvmsRequest request;
  request.set_page_size(3);
  do {
    const auto page = rig.Call<v1::ListJvmsResponse>(request);
    EXPECT_LE(page.jvms_size(), 3);
    for (const v1::Jvm& jvm : page.jvms()) names.push_back(jvm.name());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_EQ(names, (Words{"app1", "app2", "app3", "app4"}));
}

}  // namespace
}  // namespace jvmtap::rig

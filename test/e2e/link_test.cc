// The agent and the daemon, when the other is absent or misbehaves.
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

using namespace std::string_literals;
using Link = OneJdk;

class Socket {
 public:
  explicit Socket(int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) : fd_(fd) {}
  Socket(const Socket&) = delete;
  ~Socket() { close(fd_); }

  // `call` is connect or bind.
  bool To(const std::string& path, int (*call)(int, const sockaddr*, socklen_t)) const {
    sockaddr_un address{AF_UNIX, {}};
    path.copy(address.sun_path, sizeof(address.sun_path) - 1);
    return call(fd_, reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0;
  }
  void SendAndAwaitClose(const std::string& bytes) const {
    ASSERT_EQ(write(fd_, bytes.data(), bytes.size()), bytes.size());
    char ignored[4096];
    while (read(fd_, ignored, sizeof(ignored)) > 0) {
    }
  }
  int fd() const { return fd_; }

 private:
  int fd_;
};

TEST_F(Link, ADaemonThatStartsLateGetsEarlierWaits) {
  EXPECT_EQ(rig.StopDaemon(SIGTERM), 0);
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  Tell(*jvm, "park 50");
  rig.StartDaemon();
  EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 50);
}

TEST_F(Link, ARestartedDaemonGetsStacksAgainAndKnowsWhatItMissed) {
  const auto jvm = rig.Java(jdk, {"-Xint", "Idle"});
  jvm->Await("ready");
  Tell(*jvm, "park 50");
  const v1::GetStatusResponse before = rig.Settled();
  rig.StopDaemon(SIGKILL);
  // Without whatever the first one has had the time to save.
  rig.StartDaemon({"--max-disk", "0"});
  EXPECT_EQ(rig.Settled().jvm().id(), before.jvm().id());
  Tell(*jvm, "park 30");
  const v1::QueryLocksResponse reply = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  EXPECT_EQ(CountUnder(reply, "Idle.park"), 30);
  EXPECT_EQ(reply.events().dropped_in_transit(), before.events().aggregated());
  EXPECT_THAT(rig.Cli({"locks"}).err, HasSubstr("earlier daemon"));
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_EQ(jvm->err(), "");
}

TEST_F(Link, AStoppedDaemonCostsCountedDropsAndNothingElse) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  rig.Settled();
  rig.daemon().Signal(SIGSTOP);
  Tell(*jvm, "park 1000000");
  rig.daemon().Signal(SIGCONT);
  v1::GetStatusResponse status;
  Eventually("the backlog", [&] { return (status = rig.Settled()).events().in_flight() == 0; });
  const v1::EventAccount& events = status.events();
  EXPECT_GT(events.dropped_no_buffer(), 800'000);
  EXPECT_EQ(events.observed(), events.aggregated() + events.dropped_no_buffer());
  EXPECT_EQ(
      CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park") + events.dropped_no_buffer(),
      1'000'000);
  EXPECT_LT(StatisticOf(status, "agent_memory_bytes"), 6 << 20);

  rig.daemon().Signal(SIGSTOP);
  Tell(*jvm, "park 100000");
  EXPECT_EQ(jvm->Finish(), 0);
}

TEST_F(Link, StoppedAndKilledJvmsAreShownAsSuchAndStillAnswer) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  rig.Settled();
  const auto state = [&] {
    return rig.Call<v1::GetStatusResponse>(v1::GetStatusRequest()).jvm().state();
  };
  jvm->Signal(SIGSTOP);
  Eventually("silence", [&] { return state() == v1::JVM_STATE_SILENT; });
  jvm->Signal(SIGKILL);
  Eventually("the end", [&] { return state() == v1::JVM_STATE_VANISHED; });
  const Outcome counters = rig.Cli({"counters"});
  EXPECT_THAT(counters.out, HasSubstr("sun.rt.safepoints="));
  EXPECT_THAT(counters.err, HasSubstr("Idle has vanished"));
}

TEST_F(Link, AMalformedFrameClosesOnlyItsConnection) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  for (const auto& [bytes, reason] : {std::pair("GET / HTTP/1.1\r\n"s, "over the limit"),
                                      {"\x02\0\0\0\xff\xff"s, "not a valid AgentFrame"},
                                      {"\x02\0\0\0\x10\x01"s, "not a handshake"}}) {
    const Socket peer;
    ASSERT_TRUE(peer.To(rig.dir() + "/agent.sock", connect));
    peer.SendAndAwaitClose(bytes);
    EXPECT_THAT(rig.daemon().err(), HasSubstr(reason));
  }
  Tell(*jvm, "park 5");
  EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 5);
  EXPECT_EQ(StatisticOf(rig.Settled(), "connections"), 1);
}

TEST_F(Link, TheAgentSurvivesADaemonThatSendsRubbish) {
  rig.StopDaemon(SIGTERM);
  std::unique_ptr<Process> jvm;
  {
    const Socket impostor;
    ASSERT_TRUE(impostor.To(rig.dir() + "/agent.sock", bind));
    ASSERT_EQ(listen(impostor.fd(), 1), 0);
    jvm = rig.Java(jdk, {"Idle"});
    for (const std::string& bytes :
         {"\xff\xff\xff\xff"s, "\x02\0\0\0\x10\xff"s, "\x02\0\0\0\x0a\x7f"s, "\x01\0\0\0\x07"s}) {
      Socket(accept4(impostor.fd(), nullptr, nullptr, SOCK_CLOEXEC)).SendAndAwaitClose(bytes);
    }
  }
  rig.StartDaemon();
  Eventually("the agent", [&] { return rig.Settled().jvm().state() == v1::JVM_STATE_RUNNING; });
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_EQ(jvm->err(), "");
}

}  // namespace
}  // namespace jvmtap::rig

// All of the daemon's threads but gRPC's and HTTP's, on the same JVMs at once.
#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <thread>

#include "daemon/history/recorder.h"
#include "daemon/ingest/agent_listener.h"
#include "daemon/metrics/scraper.h"
#include "proto/descriptor.h"
#include "proto/services.h"
#include "test/history/simulated_daemon.h"
#include "test/rig/process.h"
#include "test/session/scripted_session.h"

namespace jvmtap::daemon {
namespace {

// One connection of an agent that does at once whatever it is told.
class SocketAgent {
 public:
  SocketAgent(const std::string& path, char name) : id_(16, name) {
    sockaddr_un address{AF_UNIX, {}};
    path.copy(address.sun_path, sizeof(address.sun_path) - 1);
    EXPECT_EQ(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  }

  void Send(wire::v1::AgentFrame frame) {
    frame.set_instance_id(id_);
    frame.set_sequence(++sequence_);
    for (uint32_t length = 0; recv(socket_.get(), &length, sizeof(length), MSG_DONTWAIT) > 0;) {
      std::string bytes(length, '\0');
      recv(socket_.get(), bytes.data(), length, MSG_WAITALL);
      Obey(ParseStored<wire::v1::DaemonFrame>(bytes), frame);
    }
    const auto length = static_cast<uint32_t>(frame.ByteSizeLong());
    const std::string bytes = std::string(reinterpret_cast<const char*>(&length), sizeof(length)) +
                              frame.SerializeAsString();
    EXPECT_EQ(send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
  }

 private:
  static void Obey(const wire::v1::DaemonFrame& command, wire::v1::AgentFrame& answer) {
    answer.add_completed_commands(command.command_id());
    if (command.command() != wire::v1::COMMAND_CHANGE_EVENTS) return;
    const auto order = ParseStored<wire::v1::EventOrder>(command.argument());
    if (!order.has_subscribe()) return;
    wire::v1::SubscriptionOutcome& outcome = *answer.add_subscription_outcomes();
    outcome.set_id(order.subscribe().id());
    outcome.set_since_ns(answer.monotonic_ns());
  }

  const std::string id_;
  const Descriptor socket_{socket(AF_UNIX, SOCK_STREAM, 0)};
  uint64_t sequence_ = 0;
};

// A client that leaves after a few replies.
struct BriefStream : ReplyStream {
  bool Write(const google::protobuf::Message& /*reply*/) override { return ++replies < 3; }
  bool Sleep(absl::Duration /*time*/) override { return ++sleeps < 10; }
  std::string caller() const override { return "test"; }

  int replies = 0;
  int sleeps = 0;
};

// Makes the call with the least that it needs, and returns whether it was answered.
bool Attempt(const Calls& calls, const google::protobuf::MethodDescriptor& method,
             const std::string& jvm) {
  const auto request = NewMessage(method.input_type());
  if (const auto* field = method.input_type()->FindFieldByName("jvm"))
    request->GetReflection()->SetString(request.get(), field, jvm);
  if (const auto* field = method.input_type()->FindFieldByName("label"))
    request->GetReflection()->SetString(request.get(), field, "before");
  if (auto* subscription = dynamic_cast<v1::SubscribeRequest*>(request.get())) {
    subscription->add_kinds("monitor-wait");
  }
  if (BriefStream stream; method.server_streaming()) {
    calls.Stream(*request, stream).IgnoreError();
    return stream.replies > 0;
  }
  return calls.Call(*request, *NewMessage(method.output_type())).ok();
}

TEST(Daemon, HasNoRaceBetweenIngestCallsScrapesAndTheHistory) {
  const rig::ScratchDirectory dir;
  SimulatedDaemon daemon({dir.path() + "/data"});
  const auto listener = AgentListener::Start(daemon.registry, true);
  const std::string path = dir.path() + "/agent.sock";
  ASSERT_EQ(listener->Listen(path), absl::OkStatus());
  const Recorder recorder(*daemon.history, daemon.registry, daemon.calls, dir.path());

  const auto play_agent = [&](const std::stop_token& stop, char name) {
    for (int second = 1; !stop.stop_requested();) {
      SocketAgent agent(path, name);
      wire::v1::AgentFrame hello = ScriptedHello();
      hello.mutable_hello()->set_name(std::string(3, name));
      hello.mutable_hello()->set_pid(name);
      hello.set_monotonic_ns(kStartNs + second * kSecondNs);
      agent.Send(hello);
      for (int i = 0; i < 30 && !stop.stop_requested(); ++i) {
        agent.Send(ScriptedSecond(second++));
        absl::SleepFor(absl::Milliseconds(30));
      }
      // Or it might take the next connection first, and close this one with frames unread.
      rig::Eventually("the daemon to catch up", [&] {
        const std::shared_ptr<Jvm> jvm =
            daemon.registry.Find(std::string(3, name)).value_or(nullptr);
        if (jvm == nullptr) return false;
        const absl::MutexLock lock(&jvm->mutex);
        return jvm->now_ns() >= kStartNs + (second - 1) * kSecondNs;
      });
    }
  };
  const std::jthread agents[] = {std::jthread(play_agent, 'x'), std::jthread(play_agent, 'y')};
  const std::jthread upkeep([&](const std::stop_token& stop) {
    for (Scraper scraper(daemon.calls, {}); !stop.stop_requested();
         absl::SleepFor(absl::Milliseconds(100))) {
      scraper.Scrape({}, 0).IgnoreError();
      daemon.history->Tick();
      daemon.registry.ReleaseMemory();
    }
  });
  const auto play_client = [&] {
    const std::set<std::string> needed = {"QueryLocks", "Diagnose", "Subscribe", "RefreshThreads",
                                          "ExportBundle"};
    rig::Eventually("the JVM", [&] { return daemon.registry.Find("xxx").ok(); });
    for (const google::protobuf::MethodDescriptor* method : ApiMethods()) {
      // A call may fall between two connections.
      rig::Eventually("an answer to " + method->name(), [&] {
        return Attempt(daemon.calls, *method, "xxx") || !needed.contains(method->name());
      });
    }
  };
  const std::jthread clients[] = {std::jthread(play_client), std::jthread(play_client)};
}

}  // namespace
}  // namespace jvmtap::daemon

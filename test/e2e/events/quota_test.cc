// An agent that sends all it can, beside a real one.
#include <sys/socket.h>
#include <sys/un.h>

#include <thread>

#include "daemon/ingest/ingest_quota.h"
#include "jvmtap/wire/v1/wire.pb.h"
#include "proto/descriptor.h"
#include "test/e2e/events/tail.h"

namespace jvmtap::rig {
namespace {

using daemon::IngestQuota;
using Quota = OneJdk;

// The share of the thread that an agent with endless work gets over a minute.
double ShareAmong(int64_t agents) {
  constexpr int64_t kFrameNs = 3'000'000;
  constexpr int64_t kMinuteNs = 60'000'000'000;
  IngestQuota quota;
  int64_t worked_ns = 0;
  for (int64_t now_ns = 0; now_ns < kMinuteNs; worked_ns += kFrameNs) {
    now_ns += kFrameNs;
    now_ns += quota.Spend(now_ns, kFrameNs, agents);
  }
  return static_cast<double>(worked_ns) / kMinuteNs;
}

TEST(IngestQuota, IsAnEqualShareButAtLeastAQuarter) {
  EXPECT_NEAR(ShareAmong(1), 1, 0.01);
  EXPECT_NEAR(ShareAmong(2), 0.5, 0.02);
  EXPECT_NEAR(ShareAmong(200), 0.25, 0.02);
}

// Sends frames full of waits until its socket is shut down.
void Flood(int socket) {
  wire::v1::AgentFrame frame;
  frame.set_instance_id(std::string(16, 'f'));
  frame.set_monotonic_ns(2'000'000'000);
  frame.mutable_hello()->set_protocol_version(wire::v1::LIMIT_PROTOCOL_VERSION);
  frame.mutable_hello()->set_name("flood");
  wire::v1::Waits waits;
  for (int i = 0; i < 20'000; ++i) {
    waits.add_start_ns(i);
    waits.add_duration_ns(1000);
    waits.add_thread(i);
    for (auto* column : {waits.mutable_thread_name(), waits.mutable_stack(),
                         waits.mutable_lock_class(), waits.mutable_lock_hash()})
      column->Add(i);
  }
  const std::string many = [&] {
    wire::v1::AgentFrame part;
    *part.mutable_waits() = waits;
    return part.SerializeAsString();
  }();
  for (uint64_t sequence = 1;; ++sequence, frame.clear_hello()) {
    frame.set_sequence(sequence);
    std::string bytes = frame.SerializeAsString() + (sequence > 1 ? many : "");
    const auto length = static_cast<uint32_t>(bytes.size());
    bytes.insert(0, reinterpret_cast<const char*>(&length), sizeof(length));
    if (send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes)) return;
  }
}

TEST_F(Quota, HoldsBackAFloodWhileItsNeighbourLosesNothing) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  jvm->Await("ready");
  const Descriptor flooding(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  (rig.dir() + "/agent.sock").copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(connect(flooding.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  const std::jthread flood([&](const std::stop_token& stop) {
    const std::stop_callback hang_up(stop, [&] { shutdown(flooding.get(), SHUT_RDWR); });
    Flood(flooding.get());
  });
  Eventually("the quota", [&] {
    return rig.daemon().err().find("flood (pid 0, id 66666666) sends more than its share") !=
           std::string::npos;
  });

  Tell(*jvm, "park 5000");
  v1::GetStatusResponse status;
  Eventually("the neighbour's waits",
             [&] { return (status = rig.Settled("Idle")).events().aggregated() >= 5000; });
  EXPECT_EQ(status.events().dropped_no_buffer(), 0);
  EXPECT_THAT(rig.daemon().err(), Not(HasSubstr("closed the connection")));
}

}  // namespace
}  // namespace jvmtap::rig

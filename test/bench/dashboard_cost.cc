// The time from opening the dashboard's address until it is drawn: for a daemon with 500 JVMs,
// which are stand-ins that speak the agent's protocol, and for a real JVM that waited on 20,000
// stacks.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "jvmtap/wire/v1/wire.pb.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kJvms = 500;
constexpr int kStacks = 20'000;
constexpr int kStacksPerSecond = 1000;

int64_t MonotonicNs() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

class StandIn {
 public:
  StandIn(const std::string& dir, int number) : socket_(socket(AF_UNIX, SOCK_STREAM, 0)) {
    sockaddr_un address{AF_UNIX, {}};
    (dir + "/agent.sock").copy(address.sun_path, sizeof address.sun_path - 1);
    if (connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
      throw std::runtime_error("cannot connect to the daemon");
    frame_.set_instance_id(absl::StrFormat("%016d", number));
    for (const char* name : {"heap.used_bytes", "heap.max_bytes"}) {
      wire::v1::Statistic& gauge = *frame_.add_gauges();
      gauge.set_name(name);
      gauge.set_value(int64_t{frame_.gauges_size() == 1 ? number : kJvms} << 20);
    }
    wire::v1::Hello& hello = *frame_.mutable_hello();
    hello.set_protocol_version(wire::v1::LIMIT_PROTOCOL_VERSION);
    hello.set_name(absl::StrCat("service-", number % 40));
    hello.add_labels(absl::StrCat("zone:", number % 3));
    hello.set_pid(number + 1);
    hello.set_start_monotonic_ns(MonotonicNs());
    for (int feature = 1; feature <= wire::v1::Feature_MAX; ++feature)
      hello.add_features(static_cast<wire::v1::Feature>(feature));
  }
  StandIn(const StandIn&) = delete;
  ~StandIn() { close(socket_); }

  bool Report() {
    frame_.set_sequence(frame_.sequence() + 1);
    frame_.set_monotonic_ns(MonotonicNs());
    frame_.set_wall_ns(absl::GetCurrentTimeNanos());
    const uint32_t size = frame_.ByteSizeLong();
    const std::string bytes =
        std::string(reinterpret_cast<const char*>(&size), 4) + frame_.SerializeAsString();
    frame_.clear_hello();
    return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }

 private:
  const int socket_;
  wire::v1::AgentFrame frame_;
};

// `view` is a title, more of the address, and a selector that matches once the view is drawn.
void TimeView(const Rig& rig, const Words& view) {
  Process dashboard({Installed("bin/jvmtap"), "--dir", rig.dir(), "dashboard", "--port", "0"});
  const Words browser = {"client/dashboard/node.sh", "external/npm/node",
                         "client/dashboard/time_to_use.cjs", dashboard.Await("Open")};
  std::fputs(OutputOf(Join(browser, view)).c_str(), stdout);
}

void TimeFleet() {
  const Rig rig;
  std::vector<std::unique_ptr<StandIn>> jvms(kJvms);
  for (int i = 0; i < kJvms; ++i) jvms[i] = std::make_unique<StandIn>(rig.dir(), i);
  const std::jthread reporter([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && std::ranges::all_of(jvms, &StandIn::Report))
      absl::SleepFor(absl::Seconds(1));
  });
  Eventually("all JVMs", [&] {
    return rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size() == kJvms;
  });
  TimeView(rig, {absl::StrCat("Fleet of ", kJvms, " JVMs"), "#", "[aria-label=JVMs] .more"});
}

void TimeFlameGraph() {
  const Rig rig;
  const auto jvm = rig.Java(Jdks().back(), {"ManyStacks"});
  jvm->Await("ready");
  // Paced, because the daemon folds the smallest stacks of a second that has too many.
  for (int made = 0; made < kStacks; made += kStacksPerSecond) {
    jvm->Say(std::to_string(kStacksPerSecond));
    jvm->Await("ready");
    absl::SleepFor(absl::Seconds(1));
  }
  const v1::QueryLocksResponse stacks = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  TimeView(rig, {absl::StrCat("Flame graph of ", stacks.row_count(), " stacks"),
                 absl::StrCat("#tab=locks&daemon=", rig.dir(), "/api.sock&jvm=", stacks.jvm().id()),
                 "[aria-label=Waiters] g"});
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  return jvmtap::rig::RunBenchmark([] {
    jvmtap::rig::TimeFlameGraph();
    jvmtap::rig::TimeFleet();
  });
}

// Measures what a bad daemon does to the application's latency, what bad agents do to the delay of
// another's data, and how the daemon's time and memory grow with the size of what it is sent.
#include <csignal>
#include <deque>
#include <random>

#include "jvmtap/v1/diagnose.pb.h"
#include "test/bench/measure.h"
#include "test/e2e/peers/mock_agent.h"
#include "test/e2e/peers/relay.h"

namespace jvmtap::rig {
namespace {

using wire::v1::AgentFrame;

struct DaemonFault {
  const char* name;
  // Called over and over, on the main thread, while the application works.
  std::function<void(Rig&, Relay&)> inject;
  bool needs_relay = false;
};

void MeasureApplication(const Jdk& jdk) {
  std::atomic<bool> is_slow = false;
  std::mt19937 random(1);
  const std::vector<DaemonFault> faults = {
      {"healthy", [](Rig&, Relay&) {}},
      {"absent", [](Rig& rig, Relay&) { rig.StopDaemon(SIGTERM); }},
      {"stopped", [](Rig& rig, Relay&) { rig.daemon().Signal(SIGSTOP); }},
      {"killed in a loop",
       [](Rig& rig, Relay&) {
         rig.StopDaemon(SIGKILL);
         rig.StartDaemon();
       }},
      {"reading slowly", [&](Rig&, Relay&) { is_slow = true; }, true},
      {"sending rubbish", [&](Rig&, Relay& relay) { relay.Inject(RubbishCommands(20, random)); },
       true}};
  absl::PrintF("An item with one wait on JDK %d, in ns\n%-20s %8s %8s %8s\n", jdk.major, "daemon",
               "p50", "p99", "p99.9");
  for (const DaemonFault& fault : faults) {
    Rig rig;
    Relay relay(rig.dir(), {.to_daemon = [&](AgentFrame&) {
                  absl::SleepFor(absl::Seconds(is_slow ? 0.5 : 0));
                }});
    const auto jvm = rig.Java(jdk, {"Steady"}, fault.needs_relay ? relay.agent_option() : "");
    jvm->Say("200000 timed");
    jvm->Await("p99.9");
    rig.Settled();
    const size_t warm = jvm->out().size();
    jvm->Say("200000 timed paced");
    while (jvm->out().find("p99.9", warm) == std::string::npos) {
      fault.inject(rig, relay);
      absl::SleepFor(absl::Milliseconds(400));
    }
    absl::PrintF("%-20s", fault.name);
    for (const char* key : {"p50", "p99", "p99.9"}) absl::PrintF(" %8d", jvm->AwaitNumber(key));
    absl::PrintF("\n");
    is_slow = false;
  }
}

// Sends the frame, and returns when the daemon has applied it.
void Deliver(const Client& client, MockAgent& agent, const std::string& name) {
  static int64_t mark = 0;
  agent.Send();
  agent.frame.set_observed(++mark);
  agent.Send();
  v1::GetStatusRequest request;
  request.set_jvm(name);
  while (client.Call<v1::GetStatusResponse>(request).value().events().observed() != mark) {
    if (agent.socket.IsClosedByPeer()) throw std::runtime_error("the daemon refused " + name);
    absl::SleepFor(absl::Microseconds(200));
  }
}

void MeasureNeighbour() {
  absl::PrintF("\nFrom a frame to its showing in the API, in ms\n%-20s %8s %8s\n",
               "flooding agents", "median", "max");
  for (const int flooders : {0, 1, 16}) {
    const Rig rig;
    std::deque<MockAgent> agents;
    std::deque<std::jthread> floods;
    AgentFrame costly;
    MockAgent neighbour(rig.dir(), "neighbour");
    for (int i = 0; i < 40'000; ++i)
      neighbour.AddWait(*costly.mutable_waits(), i, i, 5'000'000'000);
    for (int i = 0; i < flooders; ++i) {
      floods.emplace_back([&agent = agents.emplace_back(rig.dir(), "flood"),
                           bytes = costly.SerializeAsString()](const std::stop_token& stop) {
        const std::stop_callback hang_up(stop, [&] { agent.socket.HangUp(); });
        while (agent.Send(bytes)) {
        }
      });
    }
    const Client client = rig.client();
    std::vector<double> delays;
    for (const absl::Time end = absl::Now() + absl::Seconds(2); absl::Now() < end;) {
      const absl::Time start = absl::Now();
      Deliver(client, neighbour, "neighbour");
      delays.push_back(absl::ToDoubleMilliseconds(absl::Now() - start));
      absl::SleepFor(absl::Milliseconds(10));
    }
    absl::PrintF("%-20d %8.1f %8.1f\n", flooders, Median(delays), std::ranges::max(delays));
  }
}

struct Input {
  const char* name;
  int usual;
  // Adds item `i` of `count` to the agent's frame.
  std::function<void(MockAgent& agent, int i, int count)> add;
};

// Thread i waits for the lock that thread i + 1 holds.
void AddLink(MockAgent& agent, int i, int count) {
  wire::v1::OwnerSample& sample = *agent.frame.add_owner_samples();
  sample.set_monotonic_ns(agent.now_ns);
  sample.set_lock_hash(i + 1);
  sample.set_holding(wire::v1::HOLDING_OWNED);
  sample.set_weight_ns(1000);
  sample.mutable_owner()->set_thread((i + 1) % count + 1);
  agent.AddWait(*sample.mutable_waits(), i + 1, i + 1);
  agent.AddWait(*agent.frame.mutable_open_waits(), i + 1, i + 1);
}

std::vector<Input> Inputs() {
  return {
      {"names", 5000,
       [](MockAgent& agent, int i, int) { agent.DefineThreadName(absl::StrFormat("t%x", i)); }},
      {"generations", 5000,
       [](MockAgent& agent, int i, int count) {
         if (i > count / 2) agent.NewGeneration();
         agent.DefineText(absl::StrCat(i));
       }},
      {"waits, all distinct", 5000,
       [](MockAgent& agent, int i, int) { agent.AddWait(*agent.frame.mutable_waits(), i, i); }},
      {"waits in progress", 1500,
       [](MockAgent& agent, int i, int) {
         agent.AddWait(*agent.frame.mutable_open_waits(), i, i);
       }},
      {"threads in a cycle", 1500, AddLink},
      {"threads", 3000,
       [](MockAgent& agent, int i, int) {
         if (i == 0) agent.frame.add_threads()->set_monotonic_ns(agent.now_ns);
         agent.frame.mutable_threads(0)->add_items()->mutable_party()->set_thread(i + 1);
       }},
      {"gauges", 5000,
       [](MockAgent& agent, int i, int) { agent.frame.add_gauges()->set_name(absl::StrCat(i)); }},
      {"single events", 5000,
       [](MockAgent& agent, int, int) { agent.frame.add_single_events()->set_kind(9); }},
      {"pauses in the log", 2000, [](MockAgent& agent, int i, int) {
         absl::StrAppendFormat(
             agent.frame.mutable_log(),
             "[%dns][gc] GC(%d) Pause Young (Normal) (Cause %d) 3M->1M(64M) 0.010ms\n",
             agent.now_ns, i, i);
       }}};
}

void MeasureGrowth() {
  constexpr int kRounds = 4;
  absl::PrintF(
      "\nThe daemon's CPU time and added peak memory for %d frames and a diagnosis\n%-20s %8s %8s "
      "%8s   %s\n",
      kRounds, "frames of", "items", "ms", "MB", "with ten times as many");
  for (const Input& input : Inputs()) {
    absl::PrintF("%-20s %8d", input.name, input.usual);
    for (const int count : {input.usual, 10 * input.usual}) {
      Rig rig;
      const pid_t daemon = rig.daemon().pid();
      const Client client(rig.dir() + kApiSocketName, kPatience);
      MockAgent agent(rig.dir(), "agent");
      Deliver(client, agent, "agent");
      const double before_ns = ProcessCpuNs(daemon);
      const int64_t before_bytes = StatusBytes(daemon, "VmHWM");
      for (int round = 0; round < kRounds; ++round, agent.now_ns += 150'000'000) {
        for (int i = 0; i < count; ++i) input.add(agent, i, count);
        agent.Send();
      }
      // Without polling, which would be counted.
      for (double ns = 0; std::exchange(ns, ProcessCpuNs(daemon)) + 1e6 < ProcessCpuNs(daemon);)
        absl::SleepFor(absl::Milliseconds(200));
      Deliver(client, agent, "agent");
      if (!client.Call<v1::DiagnoseResponse>(v1::DiagnoseRequest()).ok())
        throw std::runtime_error("no diagnosis");
      absl::PrintF(" %8.1f %8.1f", (ProcessCpuNs(daemon) - before_ns) / 1e6,
                   static_cast<double>(StatusBytes(daemon, "VmHWM") - before_bytes) / (1 << 20));
    }
    absl::PrintF("\n");
  }
}

}  // namespace
}  // namespace jvmtap::rig

int main() {
  using namespace jvmtap::rig;
  return RunBenchmark([] {
    MeasureApplication(Jdks().back());
    MeasureNeighbour();
    MeasureGrowth();
  });
}

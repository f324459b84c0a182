// Measures the daemon under floods of waits and with many JVMs. Their frames are a real agent's,
// recorded beforehand.
#include <deque>
#include <future>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/bench/measure.h"
#include "test/bench/tape.h"

namespace jvmtap::rig {
namespace {

constexpr int kFloodRounds = 3;
// The agent's slowest routine has this period.
constexpr absl::Duration kWindow = absl::Seconds(5);
constexpr int kWindows = 3;
// In which the JVMs start.
constexpr absl::Duration kLeadIn = absl::Seconds(6);
const absl::Duration kLength = kLeadIn + kWindows * kWindow;
// The agent sends a frame this often.
constexpr absl::Duration kTick = absl::Milliseconds(150);
constexpr int kReplicas = 10;

std::string NameOf(int number) { return absl::StrCat("jvm-", number); }

// Only replicas of one service have the same stacks.
wire::v1::AgentFrame AsSentBy(int number, wire::v1::AgentFrame frame) {
  frame.set_instance_id(absl::StrFormat("%016d", number));
  frame.set_wall_ns(absl::GetCurrentTimeNanos());
  if (frame.has_hello()) {
    frame.mutable_hello()->set_name(NameOf(number));
    frame.mutable_hello()->set_pid(number + 1);
  }
  for (wire::v1::Definition& definition : *frame.mutable_definitions()) {
    if (definition.text() == "LCrowd;")
      definition.set_text(absl::StrCat("LCrowd", number / kReplicas, ";"));
  }
  return frame;
}

// Throws unless the daemon comes to hold all of the tape.
int64_t AwaitWaits(const Rig& rig, int number, const Tape& tape) {
  const auto shipped = static_cast<int64_t>(tape.back().shipped());
  v1::GetStatusRequest request;
  request.set_jvm(NameOf(number));
  Eventually("all waits of " + request.jvm(), [&] {
    const auto status = rig.client().Call<v1::GetStatusResponse>(request);
    return status.ok() && status->events().aggregated() == shipped;
  });
  return shipped;
}

void MeasureFlood(const Jdk& jdk, int threads, int stacks, int locks, int made) {
  const Words sizes = {absl::StrCat(threads), absl::StrCat(stacks), absl::StrCat(locks)};
  const Tape tape = RecordAgent(jdk, Join({"Crowd"}, sizes), [&](Process& jvm) {
    jvm.Say(absl::StrCat("flood ", made / threads));
    jvm.Await("ready");
    absl::SleepFor(3 * kTick);
  });
  std::vector<double> rates;
  for (int round = 0; round < kFloodRounds; ++round) {
    Rig rig;
    const double before_ns = ProcessCpuNs(rig.daemon().pid());
    const AgentSocket agent(rig);
    for (const wire::v1::AgentFrame& frame : tape) agent.Send(AsSentBy(0, frame));
    const int64_t waits = AwaitWaits(rig, 0, tape);
    // Until they are saved too.
    absl::SleepFor(absl::Milliseconds(1100));
    rates.push_back(1000 * static_cast<double>(waits) /
                    (ProcessCpuNs(rig.daemon().pid()) - before_ns));
    // A few are of other kinds, or are further parks within one acquisition.
    const int64_t counted =
        rig.Call<v1::QueryLocksResponse>(v1::QueryLocksRequest()).total().count();
    if (counted < waits - waits / 1000 || waits < made / 10)
      throw std::runtime_error(
          absl::StrCat("of ", waits, " waits sent, ", counted, " were counted"));
  }
  PrintCells(Join(sizes, {MedianAndRange(rates, 1, " million")}));
}

void MeasureFleet(int count, const std::string& kind, const Tape& tape) {
  Rig rig;
  const pid_t daemon = rig.daemon().pid();
  std::deque<AgentSocket> agents;
  for (int number = 0; number < count; ++number) agents.emplace_back(rig);
  const absl::Time start = absl::Now();
  std::future<void> replay = std::async(std::launch::async, [&] {
    for (const wire::v1::AgentFrame& frame : tape) {
      const absl::Time due =
          start + absl::Nanoseconds(frame.monotonic_ns() - tape[0].monotonic_ns());
      // As JVMs are not in step, each frame wakes the daemon anew.
      for (int number = 0; number < count; ++number) {
        absl::SleepFor(due + kTick * number / count - absl::Now());
        agents[number].Send(AsSentBy(number, frame));
      }
    }
  });
  std::vector<double> cpu;
  std::vector<double> wake_ups;
  std::vector<double> written;
  const double seconds = absl::ToDoubleSeconds(kWindow);
  absl::SleepFor(kLeadIn);
  for (int window = 0; window < kWindows; ++window) {
    const double cpu_ns = ProcessCpuNs(daemon);
    const double woken = WakeUps(daemon);
    const double bytes = ProcFigure(daemon, "io", "wchar");
    absl::SleepFor(kWindow);
    cpu.push_back((ProcessCpuNs(daemon) - cpu_ns) / seconds / 1e7);
    wake_ups.push_back((WakeUps(daemon) - woken) / seconds);
    written.push_back((ProcFigure(daemon, "io", "wchar") - bytes) * 3600 / seconds / (1 << 20));
  }
  replay.get();
  const absl::Duration length =
      absl::Nanoseconds(tape.back().monotonic_ns() - tape[0].monotonic_ns());
  const bool kept_up = absl::Now() - start < length + absl::Seconds(1);
  int64_t waits = 0;
  for (int number = 0; number < count; ++number) waits += AwaitWaits(rig, number, tape);
  PrintCells({absl::StrCat(count, " ", kind, kept_up ? "" : " (the daemon fell behind)"),
              absl::StrFormat("%.0f", static_cast<double>(waits) / absl::ToDoubleSeconds(length)),
              absl::StrFormat("%.0f MB", ProcFigure(daemon, "status", "VmHWM") / 1024),
              MedianAndRange(cpu, 1, "%"), MedianAndRange(wake_ups, 0),
              MedianAndRange(written, 0, " MB")});
}

void Run() {
  const Jdk jdk = Jdks(17).at(0);
  std::future<Tape> idle = std::async(std::launch::async, [&] {
    return RecordAgent(jdk, {"Idle"}, [](Process&) { absl::SleepFor(kLength); });
  });
  const Tape busy = RecordAgent(jdk, {"-Xmn32m", "Crowd", "200", "512", "4"}, [](Process& jvm) {
    jvm.Say("steady 2000");
    absl::SleepFor(kLength);
  });
  PrintHeadings({"JVMs", "Waits a second", "Peak resident memory", "Share of a core",
                 "Wake-ups a second", "Written in an hour"});
  for (const int count : {1, 20, 200}) MeasureFleet(count, "busy", busy);
  MeasureFleet(200, "idle", idle.get());

  PrintHeadings({"Threads", "Stacks", "Locks", "Waits per second of the daemon's CPU"});
  MeasureFlood(jdk, 2, 1, 1, 4'000'000);
  MeasureFlood(jdk, 200, 512, 64, 4'000'000);
  MeasureFlood(jdk, 1000, 5000, 1000, 1'000'000);
}

}  // namespace
}  // namespace jvmtap::rig

int main() { return jvmtap::rig::RunBenchmark(jvmtap::rig::Run); }

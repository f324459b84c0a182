#include "test/bench/busy_history.h"

#include <random>

#include "absl/time/clock.h"
#include "test/history/simulated_daemon.h"

namespace jvmtap::rig {
namespace {

using daemon::kSecondNs;
using wire::v1::AgentFrame;

constexpr int64_t kHour = 3600;

// The history keeps old data in coarse buckets only, so a step of their width leaves the same.
int64_t StepAt(int64_t second, int64_t age) {
  const int64_t width = age > 33 * kHour ? 512 : age > 5 * kHour ? 64 : age > kHour + 300 ? 8 : 1;
  return width - second % width;
}

}  // namespace

class BusyHistory::Agent {
 public:
  Agent(const Tape& tape, int64_t seconds)
      : hello_(tape[0]),
        start_ns_(static_cast<int64_t>(hello_.hello().start_monotonic_ns())),
        wall_start_ns_(absl::GetCurrentTimeNanos() - seconds * kSecondNs) {
    hello_.mutable_hello()->set_name(kName);
    std::map<std::string, wire::v1::Report> reports;
    for (const AgentFrame& frame : tape) {
      definitions_.mutable_definitions()->MergeFrom(frame.definitions());
      definitions_.mutable_event_state()->MergeFrom(frame.event_state());
      waits_.MergeFrom(frame.waits());
      if (!frame.perf_data().empty()) readings_.set_perf_data(frame.perf_data());
      if (!frame.gauges().empty()) *readings_.mutable_gauges() = frame.gauges();
      if (!frame.statistics().empty()) *readings_.mutable_statistics() = frame.statistics();
      if (!frame.threads().empty()) *slow_readings_.mutable_threads() = frame.threads();
      if (!frame.memory().empty()) *slow_readings_.mutable_memory() = frame.memory();
      for (const wire::v1::Report& report : frame.reports()) reports[report.name()] = report;
    }
    for (const auto& [name, report] : reports) *slow_readings_.add_reports() = report;
  }

  int64_t second() const { return second_; }
  absl::Time WallTime() const { return absl::FromUnixNanos(wall_start_ns_ + second_ * kSecondNs); }

  // The first two frames of a connection.
  Tape Greeting() { return {Stamped(hello_), Stamped(definitions_)}; }

  // All that happens in some seconds, as if in the last of them.
  AgentFrame Pass(int64_t seconds) {
    second_ += seconds;
    const int64_t since_ns = start_ns_ + (second_ - 1) * kSecondNs;
    AgentFrame frame = readings_;
    if (seconds > 1 || second_ % 5 == 0) frame.MergeFrom(slow_readings_);
    for (wire::v1::Threads& threads : *frame.mutable_threads()) threads.set_monotonic_ns(since_ns);
    for (wire::v1::MemoryFields& memory : *frame.mutable_memory()) {
      if (memory.has_native_memory()) memory.mutable_native_memory()->set_monotonic_ns(since_ns);
    }
    for (int64_t i = 0; i < kWaitsPerSecond * seconds; ++i) {
      const int like = SomeWait();
      const int64_t duration_ns = int64_t{10'000} << random_() % 12;
      AddWait(like, since_ns + i, duration_ns, *frame.mutable_waits());
      if (i % 5 == 0) AddSample(like, since_ns + i, duration_ns, *frame.add_owner_samples());
    }
    for (int64_t i = 1; i <= 2 * seconds; ++i) AddPause(since_ns + i * daemon::kMs / 2, frame);
    frame.mutable_open_waits();
    return Stamped(std::move(frame));
  }

 private:
  int SomeWait() { return static_cast<int>(random_() % waits_.start_ns_size()); }

  void AddWait(int like, int64_t start_ns, int64_t duration_ns, wire::v1::Waits& waits) const {
    waits.add_start_ns(start_ns);
    waits.add_duration_ns(duration_ns);
    waits.add_thread(waits_.thread(like));
    waits.add_thread_name(waits_.thread_name(like));
    waits.add_stack(waits_.stack(like));
    waits.add_lock_class(waits_.lock_class(like));
    waits.add_lock_hash(waits_.lock_hash(like));
  }

  void AddSample(int like, int64_t start_ns, int64_t duration_ns, wire::v1::OwnerSample& sample) {
    AddWait(like, start_ns, duration_ns, *sample.mutable_waits());
    sample.set_monotonic_ns(start_ns + duration_ns);
    sample.set_lock_class(waits_.lock_class(like));
    sample.set_lock_hash(waits_.lock_hash(like));
    sample.set_holding(wire::v1::HOLDING_OWNED);
    sample.set_weight_ns(20 * daemon::kMs);
    const int owner = SomeWait();
    sample.mutable_owner()->set_thread(waits_.thread(owner));
    sample.mutable_owner()->set_name(waits_.thread_name(owner));
    sample.mutable_owner()->set_stack(waits_.stack(owner));
  }

  void AddPause(int64_t end_ns, AgentFrame& frame) {
    const uint64_t ms = 2 + random_() % 30;
    absl::StrAppendFormat(frame.mutable_log(),
                          "[%1$dns][gc] GC(%2$d) Pause Young (Normal) (G1 Evacuation Pause) "
                          "40M->8M(64M) %3$d.%4$03dms\n[%1$dns][safepoint] Safepoint "
                          "\"G1CollectForAllocation\", Time since last: 1 ns, Reaching safepoint: "
                          "9000 ns, Total: %3$d%4$03d000 ns\n",
                          end_ns, collections_++, ms, random_() % 1000);
  }

  AgentFrame Stamped(AgentFrame frame) {
    const int64_t now_ns = std::max<int64_t>(0, second_ * kSecondNs - 1);
    frame.set_instance_id(hello_.instance_id());
    frame.set_sequence(++sequence_);
    frame.set_monotonic_ns(start_ns_ + now_ns);
    frame.set_wall_ns(wall_start_ns_ + now_ns);
    frame.set_observed(second_ * kWaitsPerSecond);
    frame.set_shipped(frame.observed());
    return frame;
  }

  AgentFrame hello_;
  AgentFrame definitions_;
  AgentFrame readings_;
  // Those that the agent takes every five seconds.
  AgentFrame slow_readings_;
  // Each simulated wait is like one of these.
  wire::v1::Waits waits_;
  const int64_t start_ns_;
  const int64_t wall_start_ns_;
  int64_t second_ = 0;
  uint64_t sequence_ = 0;
  int collections_ = 0;
  std::mt19937_64 random_{1};
};

Tape RecordBusyAgent(const Jdk& jdk) {
  return RecordAgent(jdk, {"-Xmn32m", "Crowd", "200", "300", "20"}, [](Process& jvm) {
    jvm.Say("flood 2000");
    jvm.Await("ready");
    // So that the list of threads has them.
    jvm.Say("steady 200");
    absl::SleepFor(absl::Seconds(6));
  });
}

BusyHistory::BusyHistory(const Tape& tape, int64_t seconds)
    : agent_(std::make_unique<Agent>(tape, seconds)) {
  daemon::SimulatedDaemon simulated(daemon::HistoryOptions{dir()});
  daemon::AgentStream stream(simulated.registry, [](const wire::v1::DaemonFrame&) {}, true);
  const auto send = [&](const AgentFrame& frame) {
    const absl::Status status = stream.Consume(frame.SerializeAsString());
    if (!status.ok()) throw std::runtime_error(status.ToString());
  };
  std::ranges::for_each(agent_->Greeting(), send);
  while (agent_->second() < seconds) {
    send(agent_->Pass(StepAt(agent_->second(), seconds - agent_->second())));
    simulated.now_ns = agent_->second() * kSecondNs;
    simulated.history->Tick();
    peak_bytes_ = std::max(peak_bytes_, daemon::BytesIn(dir()));
  }
  if (const std::string fault = simulated.history->fault(); !fault.empty())
    throw std::runtime_error("the history has a fault: " + fault);
}

BusyHistory::~BusyHistory() = default;

std::jthread BusyHistory::Resume(const Rig& rig) {
  AgentSocket socket(rig);
  for (const AgentFrame& frame : agent_->Greeting()) socket.Send(frame);
  return std::jthread([this, socket = std::move(socket)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const AgentFrame frame = agent_->Pass(1);
      absl::SleepFor(agent_->WallTime() - absl::Now());
      socket.Send(frame);
    }
  });
}

}  // namespace jvmtap::rig

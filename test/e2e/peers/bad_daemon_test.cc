// Whatever the daemon does, the application goes on as it would without the agent, and each of its
// waits is either counted or known to be lost.
#include <csignal>
#include <random>

#include "test/e2e/fixtures.h"
#include "test/e2e/peers/mock_agent.h"
#include "test/e2e/peers/relay.h"

namespace jvmtap::rig {
namespace {

// So that the JVM's own resident memory is steady.
const Words kSteady = {"-Xms16m", "-Xmx16m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1",
                       "Steady"};
// Well over what the agent can buffer.
constexpr char kOverflow[] = "300000";

int64_t CountWithoutStack(const v1::QueryLocksResponse& locks) {
  int64_t count = 0;
  for (const v1::LockRow& row : locks.rows())
    count += row.waiter().stack().frames().empty() ? row.count() : 0;
  return count;
}

class BadDaemon : public EachJdk {
 protected:
  void Start(const std::string& agent_options = "") {
    // The JVM's own threads end such waits now and then.
    jvm = rig.Java(jdk, kSteady, "waits=off," + agent_options);
    jvm->Await("ready");
    rig.Settled();
    // The JVM's own threads may have waited at its start, some without a Java frame.
    without_stack_before_ = CountWithoutStack(rig.Locks({v1::LOCK_KEY_WAITER_STACK}));
    resident_before_ = StatusBytes(jvm->pid(), "VmRSS");
  }
  void BeginWork(const std::string& line) {
    jvm->Say(line);
    script_.push_back(line.substr(0, line.find(' ')));
  }
  // It would never return if the application waited for the daemon.
  void AwaitWork() { count_ = jvm->AwaitNumber("count"); }
  void Work(const std::string& line) {
    BeginWork(line);
    AwaitWork();
  }

  // A restarted daemon first shows the JVM as its history has it.
  v1::GetStatusResponse Connected() {
    v1::GetStatusResponse status;
    Eventually("the agent",
               [&] { return (status = rig.Settled()).jvm().state() == v1::JVM_STATE_RUNNING; });
    return status;
  }

  // Returns the account.
  v1::EventAccount ExpectNoHarm() {
    v1::GetStatusResponse status;
    Eventually("the last events", [&] { return (status = Connected()).events().in_flight() == 0; });
    const v1::EventAccount& events = status.events();
    const int64_t dropped =
        events.dropped_no_buffer() + events.dropped_no_slot() + events.dropped_in_transit();
    EXPECT_EQ(events.observed(), events.aggregated() + dropped);
    const v1::QueryLocksResponse locks = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
    // A wait loses its stack if the daemon has the metadata reset several times while it lasts.
    const int64_t without_stack = CountWithoutStack(locks) - without_stack_before_;
    EXPECT_LT(without_stack, count_ / 10);
    EXPECT_EQ(CountUnder(locks, "Steady.item") + without_stack + dropped, count_)
        << events.ShortDebugString() << ", of which in rows: " << locks.total().count();
    EXPECT_LT(StatisticOf(status, "agent_memory_bytes"), 16 << 20);
    if (MeasuresMemory()) {
      EXPECT_LT(StatusBytes(jvm->pid(), "VmHWM") - resident_before_, 16 << 20);
    }

    Process alone(Join({jdk.Tool("java"), "-cp", WorkloadClassPath()}, kSteady));
    for (const std::string& line : script_) alone.Say(line);
    EXPECT_EQ(jvm->Finish(), alone.Finish());
    EXPECT_EQ(jvm->out(), alone.out());
    EXPECT_EQ(jvm->err(), alone.err());
    return events;
  }

  std::unique_ptr<Process> jvm;

 private:
  Words script_;
  int64_t count_ = 0;
  int64_t without_stack_before_ = 0;
  int64_t resident_before_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, BadDaemon,
                         ::testing::ValuesIn(LongRun() ? Jdks() : std::vector{Jdks().back()}),
                         ::testing::PrintToStringParamName());

TEST_P(BadDaemon, AbsentAndThenStopped) {
  Start();
  rig.StopDaemon(SIGTERM);
  Work(kOverflow);
  rig.StartDaemon();
  const int64_t while_absent = Connected().events().dropped_no_buffer();
  EXPECT_GT(while_absent, 0);
  rig.daemon().Signal(SIGSTOP);
  Work(kOverflow);
  rig.daemon().Signal(SIGCONT);
  EXPECT_GT(ExpectNoHarm().dropped_no_buffer(), while_absent);
}

TEST_P(BadDaemon, KilledAndRestartedInALoop) {
  Start();
  // So that the JVM's own waits at its start are on disk, and only the workload's can be lost.
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon();
  const int kills = LongRun() ? 40 : 6;
  std::mt19937 random(1);
  for (int i = 0; i < kills; ++i) {
    BeginWork("30000 paced");
    // In every phase: before the handshake, amid frames, and in the long run amid saving.
    if (i % 2 == 0) Connected();
    absl::SleepFor(absl::Milliseconds(random() % (LongRun() ? 1500 : 200)));
    rig.StopDaemon(SIGKILL);
    rig.StartDaemon();
    AwaitWork();
  }
  ExpectNoHarm();
}

TEST_P(BadDaemon, ReadingSlowly) {
  std::atomic<bool> is_slow = false;
  const Relay relay(rig.dir(), {.to_daemon = [&](wire::v1::AgentFrame&) {
                      for (int i = 0; i < 50 && is_slow; ++i)
                        absl::SleepFor(absl::Milliseconds(10));
                    }});
  Start(relay.agent_option());
  is_slow = true;
  Work(kOverflow);
  Work("30000 paced");
  is_slow = false;
  const v1::EventAccount events = ExpectNoHarm();
  EXPECT_GT(events.dropped_no_buffer(), 0);
  EXPECT_EQ(events.dropped_in_transit(), 0);
}

TEST_P(BadDaemon, SendingRubbish) {
  std::atomic<int> handshakes = 0;
  Relay relay(rig.dir(), {.to_daemon = [&](wire::v1::AgentFrame& frame) {
                handshakes += frame.has_hello() ? 1 : 0;
              }});
  Start(relay.agent_option());
  std::mt19937 random(2);
  // Not a frame, too long a frame, and a frame that never ends.
  const Words endings = {Framed("\xff\xff\xff"), LengthPrefix(5000), LengthPrefix(100) + "half"};
  for (size_t i = 0; i < (LongRun() ? 30 : endings.size()); ++i) {
    BeginWork("20000 paced");
    const int had = handshakes;
    const std::string rubbish = RubbishCommands(100, random) + endings[i % endings.size()];
    Eventually("a connection", [&] { return relay.Inject(rubbish); });
    Eventually("the agent to connect anew", [&] { return handshakes > had; });
    AwaitWork();
  }
  ExpectNoHarm();
}

TEST_P(BadDaemon, SendingCommandsWithoutEnd) {
  constexpr int kCommands = 500;
  std::atomic<int> obeyed = 0;
  Relay relay(rig.dir(), {.to_daemon = [&](wire::v1::AgentFrame& frame) {
                obeyed += frame.completed_commands_size();
              }});
  Start(relay.agent_option());
  wire::v1::DaemonFrame reset;
  reset.set_command(wire::v1::COMMAND_RESET_STATISTICS);
  std::string flood;
  for (int i = 0; i < kCommands; ++i) flood += Framed(reset.SerializeAsString());
  const auto start = std::chrono::steady_clock::now();
  ASSERT_TRUE(relay.Inject(flood));
  Work("20000 paced");
  Eventually("the last command", [&] { return obeyed == kCommands; });
  // A busy machine can only lengthen this.
  EXPECT_GT(std::chrono::steady_clock::now() - start,
            (kCommands - 257) * std::chrono::milliseconds(5));
  ExpectNoHarm();
}

}  // namespace
}  // namespace jvmtap::rig

// Agents that stall, flood and invent. test/e2e/events/quota_test.cc has the flood of ordinary
// frames.
#include <deque>

#include "daemon/ingest/agent_listener.h"
#include "test/e2e/peers/besieged.h"

namespace jvmtap::rig {
namespace {

using BadAgents = Besieged;

TEST_F(BadAgents, StallWithinFrames) {
  std::deque<MockAgent> stalled;
  const std::string most =
      LengthPrefix(wire::v1::LIMIT_AGENT_FRAME_BYTES) + std::string(3 << 20, 'x');
  // 200 of these only say that a frame is coming.
  for (int i = 0; i < 240; ++i)
    stalled.emplace_back(rig.dir(), "stalled").socket.Send(i % 6 == 0 ? most : most.substr(0, 5));
  AwaitLog("unfinished frames take over 12 MB");
  ExpectNeighbourServed();

  // A large frame that does end gets through meanwhile, and so does one that was only slow.
  MockAgent large(rig.dir(), "large");
  for (int i = 0; i < 20'000; ++i) large.AddWait(*large.frame.mutable_waits(), 1, 0);
  EXPECT_TRUE(large.Send());
  Eventually("the large frame", [&] { return StatusOf("large").events().aggregated() == 20'000; });
  EXPECT_FALSE(stalled.back().socket.IsClosedByPeer());
}

TEST_F(BadAgents, SendFramesThatSwellWhenDecoded) {
  wire::v1::AgentFrame samples;
  samples.add_owner_samples()->mutable_waits();
  wire::v1::AgentFrame commands;
  commands.mutable_completed_commands()->Resize(1000, 1);
  const std::string unknown_fields("\xfa\x07\x00", 3);
  for (const std::string& part :
       {samples.SerializeAsString(), commands.SerializeAsString(), unknown_fields}) {
    std::string many;
    while (many.size() + 2000 < wire::v1::LIMIT_AGENT_FRAME_BYTES) many += part;
    MockAgent agent(rig.dir(), "swelling");
    agent.Send(many);
    Eventually("the refusal", [&] { return agent.socket.IsClosedByPeer(); });
  }
  AwaitLog("a frame would take over 32 MB once decoded");
}

TEST_F(BadAgents, UseIdsThatTheyNeverDefined) {
  MockAgent agent(rig.dir(), "forgetful");
  for (uint32_t id = 1; id <= 1000; ++id)
    agent.AddWait(*agent.frame.mutable_waits(), id, id * 4'000'037);
  agent.Send();
  Eventually("the waits", [&] { return StatusOf("forgetful").events().aggregated() == 1000; });
  EXPECT_THAT(rig.Cli({"locks", "forgetful", "--by", "lock-class", "--format", "csv"}).out,
              ::testing::ContainsRegex("\n1000000,1000,.*\\[unknown\\]"));

  wire::v1::Definition& stack = *agent.frame.add_definitions();
  stack.set_id(1);
  stack.mutable_stack()->add_frames(77);
  agent.Send();
  AwaitLog("definition 1 refers to an unknown id");
}

TEST_F(BadAgents, InventEndlessNames) {
  // In one generation, they run into the limit.
  MockAgent hoarder(rig.dir(), "hoarder");
  for (int name = 0; name < 1'000'000 && hoarder.Send();) {
    for (int i = 0; i < 100; ++i) hoarder.DefineText(absl::StrFormat("%-1000d", ++name));
  }
  AwaitLog("its names and stacks take over 12 MB: raise --max-memory");

  // In ever new generations they do not, and each is used by a wait.
  MockAgent inventor(rig.dir(), "inventor");
  const int names = LongRun() ? 80'000 : 10'000;
  // The limit is enforced once a second, and merging a minute of such history overshoots it.
  if (LongRun()) peak_bytes += peak_bytes / 4;
  for (int name = 0; name < names; inventor.now_ns += 150'000'000) {
    inventor.NewGeneration();
    for (int i = 0; i < 500; ++i, ++name) {
      const std::string text = absl::StrFormat("%-1000x", name);
      const uint32_t id =
          name % 4 == 0 ? inventor.DefineStack(text) : inventor.DefineThreadName(text);
      inventor.AddWait(*inventor.frame.mutable_waits(), name, id);
    }
    ASSERT_TRUE(inventor.Send());
  }
  Eventually("the waits", [&] { return StatusOf("inventor").events().aggregated() == names; });
}

TEST_F(BadAgents, InventEndlessJvms) {
  for (int i = 0; i < (LongRun() ? 10'000 : 400); ++i)
    ASSERT_TRUE(MockAgent(rig.dir(), absl::StrCat("jvm-", i)).was_welcomed);
  EXPECT_LT(rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size(), 300);
}

// The test holds one JVM's mutex, so that its frame takes for ever.
TEST(SlowLane, KeepsALargeFrameFromHoldingUpOtherAgents) {
  const ScratchDirectory dir;
  daemon::Registry registry([] { return 0; });
  const auto listener = daemon::AgentListener::Start(registry, true);
  ASSERT_EQ(listener->Listen(dir.path() + kAgentSocketName), absl::OkStatus());
  MockAgent heavy(dir.path(), "heavy");
  MockAgent light(dir.path(), "light");
  const std::shared_ptr<daemon::Jvm> heavy_jvm = *registry.Find("heavy");
  const std::shared_ptr<daemon::Jvm> light_jvm = *registry.Find("light");
  const auto await = [](const daemon::Jvm& jvm, int64_t waits) {
    Eventually("the waits of " + jvm.identity().name(), [&] {
      const absl::MutexLock lock(&jvm.mutex);
      return jvm.events.aggregated() == waits;
    });
  };
  {
    const absl::MutexLock endless(&heavy_jvm->mutex);
    for (int i = 0; i < 10'000; ++i) heavy.AddWait(*heavy.frame.mutable_waits(), 1, 0);
    ASSERT_TRUE(heavy.Send());
    for (int waits = 1; waits <= 20; ++waits) {
      light.AddWait(*light.frame.mutable_waits(), 1, 0);
      light.Send();
      await(*light_jvm, waits);
    }
  }
  await(*heavy_jvm, 10'000);
}

}  // namespace
}  // namespace jvmtap::rig

// A real agent and a real daemon, one of which is made to look like another release.
#include <google/protobuf/unknown_field_set.h>

#include "test/e2e/fixtures.h"
#include "test/e2e/peers/relay.h"

namespace jvmtap::rig {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using ::testing::ContainsRegex;
using wire::v1::AgentFrame;
using wire::v1::DaemonFrame;

constexpr std::array<int, 2> kFirstFeatures = {wire::v1::FEATURE_MONITOR_WAITS,
                                               wire::v1::FEATURE_LOCK_WAITS};

// One of each encoding, in the message and in all its parts.
void AddNewerFields(Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) AddNewerFields(*reflection.MutableMessage(&message, field));
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      AddNewerFields(*reflection.MutableRepeatedMessage(&message, field, i));
  }
  google::protobuf::UnknownFieldSet& newer = *reflection.MutableUnknownFields(&message);
  newer.AddVarint(900, 1);
  newer.AddFixed32(901, 1);
  newer.AddFixed64(902, 1);
  newer.AddLengthDelimited(903, "\xff newer");
}

class Skew : public OneJdk {
 protected:
  void Start(Relay::Changes changes) {
    relay.emplace(rig.dir(), std::move(changes));
    jvm = rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "Idle"}, relay->agent_option());
    jvm->Await("ready");
    Tell(*jvm, "park 50");
    EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 50);
  }
  void TearDown() override {
    EXPECT_EQ(jvm->Finish(), 0);
    EXPECT_EQ(jvm->err(), "");
    EXPECT_THAT(rig.daemon().err(), Not(HasSubstr("closed the connection")));
  }

  void ExpectAllAnswered() {
    for (const Words& command : beyond_waits) {
      if (command[0] == "gc" && jdk.major == 8) continue;
      EXPECT_EQ(rig.Cli(command).exit_status, 0) << command[0];
    }
  }

  const std::vector<Words> beyond_waits = {{"counters"},
                                           {"stat", "-gc"},
                                           {"gc", "--detail", "1s"},
                                           {"threads", "--dump"},
                                           {"memory", "--refresh"},
                                           {"memory", "baseline", "first"},
                                           {"events", "enable", "thread-start"},
                                           {"events", "tail", "lock-wait", "--for", "100ms"}};
  std::optional<Relay> relay;
  std::unique_ptr<Process> jvm;
};

TEST_F(Skew, AnOlderAgentGivesWhatItHasAndTheRestSaysWhy) {
  std::atomic<int> commands = 0;
  Start({[](AgentFrame& frame) {
           for (int i = 0; i < AgentFrame::descriptor()->field_count(); ++i) {
             const FieldDescriptor* field = AgentFrame::descriptor()->field(i);
             if (field->number() > AgentFrame::kWaitsFieldNumber && field->name() != "exiting")
               AgentFrame::GetReflection()->ClearField(&frame, field);
           }
           if (!frame.has_hello()) return;
           frame.mutable_hello()->set_agent_version("0.0.1");
           frame.mutable_hello()->mutable_features()->Assign(kFirstFeatures.begin(),
                                                             kFirstFeatures.end());
         },
         [&](DaemonFrame& frame) { commands += frame.command() != 0 ? 1 : 0; }});
  for (const Words& ps : {Words{"ps"}, Words{"ps", "--all"}})
    EXPECT_THAT(rig.Cli(ps).out,
                ContainsRegex(absl::StrCat("AGENT +DAEMON.*\n.* 0.0.1 +", kVersion)));
  for (const Words& command : beyond_waits)
    EXPECT_THAT(rig.Cli(command).err, HasSubstr("agent is too old")) << command[0];
  for (const char* command : {"status", "diagnose"})
    EXPECT_THAT(rig.Cli({command}).out, HasSubstr("agent is too old")) << command;
  EXPECT_EQ(commands, 0);
}

TEST_F(Skew, ANewerAgentGivesAllThatTheDaemonKnows) {
  Start({.to_daemon = [](AgentFrame& frame) {
    constexpr auto kFeature = static_cast<wire::v1::Feature>(60);
    constexpr uint32_t kKind = 31;
    if (frame.has_hello()) {
      frame.mutable_hello()->set_agent_version("9.9.9");
      frame.mutable_hello()->add_features(kFeature);
    }
    if (frame.has_shortfalls()) frame.mutable_shortfalls()->add_items()->set_feature(kFeature);
    for (wire::v1::EventState& state : *frame.mutable_event_state())
      state.add_kinds()->set_kind(kKind);
    frame.add_single_events()->set_kind(kKind);
    frame.add_event_losses()->set_kind(kKind);
    frame.add_reports()->set_name("newer.stat");
    frame.add_memory();
    // A kind of definition that has only newer fields.
    if (!frame.definitions().empty())
      frame.add_definitions()->set_id(frame.definitions(0).id() | 0xfffff);
    AddNewerFields(frame);
  }});
  EXPECT_THAT(rig.Cli({"ps"}).out, ContainsRegex(absl::StrCat(" 9.9.9 +", kVersion)));
  ExpectAllAnswered();
}

TEST_F(Skew, AnOlderDaemonGetsWaitsAndCausesNoWorkThatItCannotUse) {
  std::atomic<int> unwanted = 0;
  Start({[&](AgentFrame& frame) {
           unwanted += frame.threads_size() + frame.owner_samples_size() + frame.memory_size();
         },
         [](DaemonFrame& frame) {
           frame.Clear();
           frame.mutable_features()->Assign(kFirstFeatures.begin(), kFirstFeatures.end());
         }});
  EXPECT_EQ(unwanted, 0);
}

TEST_F(Skew, ANewerDaemonGetsAllThatTheAgentKnows) {
  Start({.to_agent = [](DaemonFrame& frame) {
    for (const int feature : {60, 64, 1000})
      frame.add_features(static_cast<wire::v1::Feature>(feature));
    if (wire::v1::EventOrder order; frame.command() == wire::v1::COMMAND_CHANGE_EVENTS &&
                                    order.ParseFromString(frame.argument())) {
      order.mutable_flags()->set_on(uint32_t{1} << 31);
      AddNewerFields(order);
      frame.set_argument(order.SerializeAsString());
    }
    AddNewerFields(frame);
  }});
  DaemonFrame newer;
  newer.set_command(static_cast<wire::v1::Command>(99));
  ASSERT_TRUE(relay->Inject(Framed(newer.SerializeAsString())));
  ExpectAllAnswered();
  EXPECT_EQ(StatisticOf(rig.Settled(), "connections"), 1);
}

}  // namespace
}  // namespace jvmtap::rig

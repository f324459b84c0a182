#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

using testing::HasSubstr;
using Stream = Scripted;

TEST_F(Stream, RefusesWhatNoAgentSendsAndCountsNoneOfIt) {
  const std::pair<const char*, std::function<void(ScriptedAgent&)>> faults[] = {
      {"differ in length", [](auto& bad) { bad.frame.mutable_waits()->add_thread(1); }},
      {"outside the JVM's life", [](auto& bad) { bad.Ended({1, 0, 2 * kSecondNs}); }},
      {"outside the JVM's life", [](auto& bad) { bad.Ended({1, -1, 1}); }},
      {"another JVM", [](auto& bad) { bad.frame.mutable_hello(); }},
      {"has no id", [](auto& bad) { bad.frame.add_definitions(); }},
      {"unknown id", [](auto& bad) { bad.frame.mutable_definitions()->DeleteSubrange(0, 1); }},
      {"too long",
       [](auto& bad) { bad.frame.mutable_definitions(0)->set_text(std::string(2000, 'x')); }}};
  for (const auto& [reason, spoil] : faults) {
    ScriptedAgent bad(registry, static_cast<char>('a' + registry.List().size()), "bad");
    bad.Ended({1, 0, 1});
    spoil(bad);
    EXPECT_THAT(bad.TrySend(kSecondNs).ToString(), HasSubstr(reason));
    v1::QueryLocksRequest request;
    request.set_jvm("bad");
    EXPECT_EQ(Query({}, request).total().count(), 0);
  }
}

TEST_F(Stream, AWaitThatOutlivesItsDefinitionsKeepsItsStack) {
  agent.Open({{1, 0, kMs, "app/Old.code"}});
  wire::v1::Waits wait = agent.frame.open_waits();
  agent.Send(kMs);
  for (int i = 1; i <= 4; ++i) {
    agent.NewGeneration();
    agent.Ended({2, i * kMs, 1});
    *agent.frame.mutable_open_waits() = wait;
    agent.Send((i + 1) * kMs);
  }
  *agent.frame.mutable_waits() = wait;
  agent.Send(kSecondNs);
  const v1::QueryLocksResponse reply = Query({v1::LOCK_KEY_WAITER_FRAME});
  ASSERT_EQ(reply.row_count(), 2);
  EXPECT_EQ(reply.rows(0).waiter().frame().class_name(), "app.Old");
  EXPECT_EQ(reply.rows(1).count(), 4);
}

TEST_F(Stream, AJvmIsFoundByNamePidOrIdAndItsStateFollowsItsFrames) {
  const auto id_of = [&](const std::string& selector) {
    const auto jvm = registry.Find(selector);
    return jvm.ok() ? (*jvm)->identity().id().substr(0, 2) : jvm.status().ToString();
  };
  const auto state = [&](const std::string& selector) {
    v1::GetStatusRequest request;
    request.set_jvm(selector);
    v1::GetStatusResponse reply;
    EXPECT_EQ(calls.Call(request, reply), absl::OkStatus());
    return reply.jvm().state();
  };
  {
    const ScriptedAgent second(registry, 'b', "app");
    EXPECT_EQ(id_of("app"), "62");
    EXPECT_EQ(id_of("61"), "61");
    EXPECT_THAT(id_of("1"), HasSubstr("fits several"));
    EXPECT_THAT(id_of("shop"), HasSubstr("there are app (62626262), app (61616161)"));
  }
  EXPECT_EQ(state("app"), v1::JVM_STATE_VANISHED);
  EXPECT_EQ(id_of(""), "61");
  EXPECT_EQ(state(""), v1::JVM_STATE_RUNNING);
  daemon_now_ns += 3 * kSecondNs;
  EXPECT_EQ(state(""), v1::JVM_STATE_SILENT);
}

TEST_F(Stream, ACrashLoopDoesNotCrowdOutAnotherName) {
  for (int i = 0; i < 300; ++i) {
    daemon_now_ns += kSecondNs;
    const ScriptedAgent brief(registry, 1000 + i, i == 0 ? "rare" : "looping");
  }
  EXPECT_TRUE(registry.Find("rare").ok());
}

TEST_F(Stream, OnlyTheLatestEndedJvmsAreKept) {
  for (int i = 0; i < 292; ++i) {
    daemon_now_ns += kSecondNs;
    const ScriptedAgent brief(registry, 1000 + i, "brief" + std::to_string(i));
  }
  EXPECT_EQ(registry.List().size(), 1 + Registry::kMaxEnded);
  EXPECT_TRUE(registry.Find("app").ok());
  EXPECT_TRUE(registry.Find("brief36").ok());
  EXPECT_FALSE(registry.Find("brief35").ok());
}

}  // namespace
}  // namespace jvmtap::daemon

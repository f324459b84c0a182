// Subscriptions as users open them, and what else the tests of events share.
#pragma once

#include <google/protobuf/util/json_util.h>

#include <map>

#include "absl/strings/str_split.h"
#include "jvmtap/v1/events.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

// The oldest and the newest, and all of them in a long run.
inline std::vector<Jdk> EndJdks() {
  const std::vector<Jdk> all = Jdks();
  return LongRun() || all.size() < 3 ? all : std::vector{all.front(), all.back()};
}

#define ON_END_JDKS(Suite)                                          \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(EndJdks()), \
                           ::testing::PrintToStringParamName())

// A CLI that streams events. It is in force once constructed.
class Tail {
 public:
  Tail(const Rig& rig, const Words& arguments)
      : cli(Join({Installed("bin/jvmtap"), "--dir", rig.dir(), "--format", "json"}, arguments)) {
    Eventually("an answer", [&] { return cli.err().ends_with('\n'); });
    if (!cli.err().starts_with("subscribed")) throw std::runtime_error(cli.err());
  }

  // The replies so far, with their events merged and their gaps summed.
  v1::SubscribeResponse Received() const {
    v1::SubscribeResponse all;
    const std::string out = cli.out();
    const std::string whole_lines = out.substr(0, out.rfind('\n') + 1);
    for (const absl::string_view line : absl::StrSplit(whole_lines, '\n', absl::SkipEmpty())) {
      v1::SubscribeResponse reply;
      EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(std::string(line), &reply).ok())
          << line;
      all.mutable_events()->MergeFrom(reply.events());
      all.set_missed_by_agent(all.missed_by_agent() + reply.missed_by_agent());
      all.set_missed_by_reader(all.missed_by_reader() + reply.missed_by_reader());
    }
    return all;
  }

  // Waits for the stream's end, and gives the events whose subject has `part` in it.
  std::vector<v1::Event> Finish(const std::string& part = "") {
    EXPECT_EQ(cli.Finish(), 0) << cli.err();
    const v1::SubscribeResponse all = Received();
    EXPECT_EQ(all.missed_by_agent() + all.missed_by_reader(), 0);
    std::vector<v1::Event> events;
    std::ranges::copy_if(all.events(), std::back_inserter(events), [&](const v1::Event& event) {
      return event.subject().find(part) != std::string::npos;
    });
    return events;
  }

  Process cli;
};

// By "KIND THREAD".
inline std::map<std::string, int> Counts(const std::vector<v1::Event>& events) {
  std::map<std::string, int> counts;
  for (const v1::Event& event : events) ++counts[event.kind() + " " + event.thread().thread_name()];
  return counts;
}

inline v1::EventKind KindOf(const Rig& rig, const std::string& name) {
  const auto list = rig.Call<v1::ListEventKindsResponse>(v1::ListEventKindsRequest());
  return *std::ranges::find(list.kinds(), name, &v1::EventKind::name);
}

// The Happenings workload, once the daemon knows it.
inline std::unique_ptr<Process> StartHappenings(const Rig& rig, const Jdk& jdk,
                                                const Words& options = {},
                                                const std::string& agent_options = "") {
  std::unique_ptr<Process> jvm = rig.Java(jdk, Join(options, {"Happenings"}), agent_options);
  jvm->Await("ready");
  Eventually("the agent", [&] {
    return rig.client().Call<v1::ListEventKindsResponse>(v1::ListEventKindsRequest()).ok();
  });
  return jvm;
}

inline void TellAll(Process& jvm, const Words& commands) {
  for (const std::string& command : commands) Tell(jvm, command);
}

inline void ExpectRefusal(const Outcome& outcome, int exit_status, const std::string& cause) {
  EXPECT_EQ(outcome.exit_status, exit_status) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

}  // namespace jvmtap::rig

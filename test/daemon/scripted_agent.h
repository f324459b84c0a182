// Plays an agent's part towards a registry, frame by frame, on a clock of the test's own.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "daemon/ingest/agent_stream.h"
#include "daemon/serve/subject_calls.h"
#include "jvmtap/v1/service.pb.h"

namespace jvmtap::daemon {

inline constexpr int64_t kMs = 1'000'000;
inline constexpr int64_t kStartNs = 1000 * kSecondNs;
inline constexpr int64_t kWallStartSeconds = 1'800'000'000;

// Times are since the JVM's start.
struct ScriptedWait {
  int64_t thread;
  int64_t start_ns;
  int64_t duration_ns;
  // Frames such as "app/Shop.order", innermost first, with spaces between.
  std::string stack = "app/Shop.order";
  uint32_t lock = 1;
  wire::v1::WaitKind kind = wire::v1::WAIT_KIND_MONITOR;
};

class ScriptedAgent {
 public:
  explicit ScriptedAgent(Registry& registry, int id = 'a', const std::string& name = "app",
                         int64_t now_ns = 0)
      : stream_(
            registry, [](const wire::v1::DaemonFrame&) {}, true),
        id_(16, static_cast<char>(id)) {
    id_.back() = static_cast<char>(id >> 8);
    wire::v1::Hello& hello = *frame.mutable_hello();
    hello.set_protocol_version(wire::v1::LIMIT_PROTOCOL_VERSION);
    hello.set_name(name);
    hello.set_agent_version("test");
    hello.set_pid(1);
    hello.set_start_monotonic_ns(kStartNs);
    for (int feature = 1; feature <= wire::v1::Feature_MAX; ++feature)
      hello.add_features(static_cast<wire::v1::Feature>(feature));
    Send(now_ns);
  }

  absl::Status TrySend(int64_t now_ns) {
    frame.set_instance_id(id_);
    frame.set_sequence(++sequence_);
    frame.set_monotonic_ns(kStartNs + now_ns);
    frame.set_wall_ns(kWallStartSeconds * kSecondNs + now_ns + wall_step_ns);
    return stream_.Consume(std::exchange(frame, {}).SerializeAsString());
  }
  void Send(int64_t now_ns) { ASSERT_EQ(TrySend(now_ns), absl::OkStatus()); }

  void Ended(const ScriptedWait& wait) { Add(wait, *frame.mutable_waits()); }
  void Open(const std::vector<ScriptedWait>& waits) {
    for (const ScriptedWait& wait : waits) Add(wait, *frame.mutable_open_waits());
    frame.mutable_open_waits();
  }
  // The waits are all for one lock, and have lasted until the sample.
  void Sample(const std::vector<ScriptedWait>& waits, wire::v1::Holding holding, int64_t owner,
              const std::string& stack, int64_t weight_ns) {
    wire::v1::OwnerSample sample;
    sample.set_monotonic_ns(kStartNs + waits[0].start_ns + waits[0].duration_ns);
    sample.set_lock_class(LockClassId(waits[0].kind));
    sample.set_lock_hash(waits[0].lock);
    sample.set_holding(holding);
    sample.set_weight_ns(weight_ns);
    sample.mutable_owner()->set_thread(owner);
    if (owner != 0) sample.mutable_owner()->set_name(NameId(owner));
    if (!stack.empty()) sample.mutable_owner()->set_stack(StackId(stack));
    for (const ScriptedWait& wait : waits) Add(wait, *sample.mutable_waits());
    *frame.add_owner_samples() = sample;
  }
  void YoungPause(int64_t end_ns, int64_t microseconds) {
    const std::string time = "[" + std::to_string(kStartNs + end_ns) + "ns]";
    absl::StrAppendFormat(
        frame.mutable_log(),
        "%s[gc] GC(%d) Pause Young (Normal) (G1 Evacuation Pause) 30M->10M(64M) %d.%03dms\n"
        "%s[safepoint] Safepoint \"G1CollectForAllocation\", Time since last: 1 ns, Reaching "
        "safepoint: 1000 ns, Total: %d ns\n",
        time, collections_++, microseconds / 1000, microseconds % 1000, time, microseconds * 1000);
  }
  void Gauge(const std::string& name, int64_t value) {
    wire::v1::Statistic& gauge = *frame.add_gauges();
    gauge.set_name(name);
    gauge.set_value(value);
  }
  void NewGeneration() {
    ids_.clear();
    next_id_ = ((next_id_ >> wire::v1::LIMIT_ID_INDEX_BITS) + 1) << wire::v1::LIMIT_ID_INDEX_BITS;
  }

  int64_t wall_step_ns = 0;
  // The next frame.
  wire::v1::AgentFrame frame;

 private:
  template <typename Fill>
  uint32_t Id(const std::string& key, Fill fill) {
    if (ids_.contains(key)) return ids_[key];
    wire::v1::Definition definition;
    fill(definition);
    definition.set_id(++next_id_);
    *frame.add_definitions() = definition;
    return ids_[key] = next_id_;
  }
  uint32_t TextId(const std::string& text) {
    return Id("text " + text, [&](auto& out) { out.set_text(text); });
  }
  uint32_t NameId(int64_t thread) {
    const std::string name = "worker-" + std::to_string(thread);
    return Id(name, [&](auto& out) { out.mutable_thread_name()->set_name(TextId(name)); });
  }
  uint32_t LockClassId(wire::v1::WaitKind kind) {
    return Id("lock " + std::to_string(kind), [&](auto& out) {
      out.mutable_lock_class()->set_class_signature(
          TextId("Lapp/Lock" + std::to_string(kind) + ";"));
      out.mutable_lock_class()->set_kind(kind);
    });
  }
  uint32_t FrameId(const std::string& text) {
    const uint32_t method = Id("method " + text, [&](auto& out) {
      out.mutable_method()->set_class_signature(TextId("L" + text.substr(0, text.find('.')) + ";"));
      out.mutable_method()->set_name(TextId(text.substr(text.find('.') + 1)));
    });
    return Id("frame " + text, [&](auto& out) { out.mutable_frame()->set_method(method); });
  }
  uint32_t StackId(const std::string& text) {
    return Id("stack " + text, [&](auto& out) {
      for (const absl::string_view name : absl::StrSplit(text, ' '))
        out.mutable_stack()->add_frames(FrameId(std::string(name)));
    });
  }
  void Add(const ScriptedWait& wait, wire::v1::Waits& waits) {
    waits.add_start_ns(kStartNs + wait.start_ns);
    waits.add_duration_ns(wait.duration_ns);
    waits.add_thread(wait.thread);
    waits.add_thread_name(NameId(wait.thread));
    waits.add_stack(StackId(wait.stack));
    waits.add_lock_class(LockClassId(wait.kind));
    waits.add_lock_hash(wait.lock);
  }

  AgentStream stream_;
  std::string id_;
  uint64_t sequence_ = 0;
  int collections_ = 0;
  uint32_t next_id_ = 1 << wire::v1::LIMIT_ID_INDEX_BITS;
  std::map<std::string, uint32_t> ids_;
};

// One JVM, and ways to ask about it.
class Scripted : public testing::Test {
 protected:
  Scripted() { AddSubjectCalls(registry, calls); }

  v1::QueryLocksResponse Query(const std::vector<v1::LockKey>& keys,
                               v1::QueryLocksRequest request = {}) {
    for (const v1::LockKey key : keys) request.add_group_by(key);
    request.set_page_size(UINT32_MAX);
    v1::QueryLocksResponse reply;
    EXPECT_EQ(calls.Call(request, reply), absl::OkStatus());
    return reply;
  }

  // In seconds since the JVM's start.
  static v1::QueryLocksRequest Between(int64_t since, int64_t until) {
    v1::QueryLocksRequest request;
    request.mutable_range()->mutable_since()->set_seconds(kWallStartSeconds + since);
    request.mutable_range()->mutable_until()->set_seconds(kWallStartSeconds + until);
    return request;
  }

  int64_t daemon_now_ns = 0;
  Registry registry{[this] { return daemon_now_ns; }};
  Calls calls;
  ScriptedAgent agent{registry};
};

}  // namespace jvmtap::daemon

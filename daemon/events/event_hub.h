// One JVM's subscriptions and changed defaults, and what its agent says is enabled. It hands each
// event to the subscriptions that want it. Times are on the JVM's clock. Not thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/events/subscriber.h"
#include "jvmtap/v1/events.pb.h"
#include "jvmtap/wire/v1/wire.pb.h"
#include "proto/event_kinds.h"

namespace jvmtap::daemon {

// The frames that carry orders to an agent.
wire::v1::DaemonFrame OrderFrame(const wire::v1::EventOrder& order);
wire::v1::DaemonFrame FlagsOrder(KindChanges flags);
wire::v1::DaemonFrame SubscribeOrder(const Subscriber& subscriber);
wire::v1::DaemonFrame UnsubscribeOrder(const Subscriber& subscriber);

class EventHub {
 public:
  static constexpr size_t kMaxRecent = 1024;

  struct DefaultChange {
    bool on;
    std::string caller;
    int64_t until_ns = INT64_MAX;
  };

  // For callers.

  absl::StatusOr<std::shared_ptr<Subscriber>> Open(SubscriptionTerms terms, bool with_recent);
  void Close(const Subscriber& subscriber);
  // With no `change`, they are put back.
  void ChangeDefaults(Kinds kinds, const std::optional<DefaultChange>& change);
  // Empty if no caller has changed a default.
  KindChanges changed_defaults() const;
  wire::v1::DaemonFrame DefaultsOrder() const;

  bool has_state() const { return has_state_; }
  const wire::v1::KindState& StateOf(Kind kind) const { return states_[IndexOf(kind)]; }
  v1::EventKind Describe(Kind kind, int64_t now_ns) const;

  // For ingest.

  // The agent has connected, and knows nothing of an earlier connection's subscriptions.
  void Restart();
  // `state` has valid UTF-8.
  void SetState(const wire::v1::EventState& state);
  void SetOutcome(uint64_t id, int64_t since_ns, const std::string& refusal);
  // Whether some subscription may take an event of this kind and length.
  bool Wants(Kind kind, int64_t duration_ns = INT64_MAX) const;
  void Publish(Occurrence event);
  void CountLost(Kinds kinds, int64_t count);
  // Ends what has run out of time. Returns whether a default has changed by that.
  bool Advance(int64_t now_ns);

 private:
  std::vector<std::shared_ptr<Subscriber>> subscribers_;
  uint64_t last_id_ = 0;
  std::array<std::optional<DefaultChange>, kKindCount> changes_;
  std::deque<std::shared_ptr<const Occurrence>> recent_;
  bool has_state_ = false;
  std::array<wire::v1::KindState, kKindCount> states_;
  Kinds set_by_option_ = 0;
  Kinds set_by_flag_ = 0;
};

}  // namespace jvmtap::daemon

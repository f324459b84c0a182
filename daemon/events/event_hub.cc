#include "daemon/events/event_hub.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/events/kind_texts.h"

namespace jvmtap::daemon {
namespace {

using google::protobuf::util::TimeUtil;

// The last events of a subscription arrive up to three of the agent's ticks after its end.
constexpr int64_t kLateEventsNs = 600'000'000;

void Encode(KindChanges changes, wire::v1::DefaultChanges& encoded) {
  encoded.set_on(changes.on);
  encoded.set_off(changes.off);
}

}  // namespace

wire::v1::DaemonFrame OrderFrame(const wire::v1::EventOrder& order) {
  wire::v1::DaemonFrame frame;
  frame.set_command(wire::v1::COMMAND_CHANGE_EVENTS);
  frame.set_argument(order.SerializeAsString());
  return frame;
}

wire::v1::DaemonFrame FlagsOrder(KindChanges flags) {
  wire::v1::EventOrder order;
  Encode(flags, *order.mutable_flags());
  return OrderFrame(order);
}

wire::v1::DaemonFrame SubscribeOrder(const Subscriber& subscriber) {
  const SubscriptionTerms& terms = subscriber.terms;
  wire::v1::EventOrder order;
  wire::v1::EventSubscription& encoded = *order.mutable_subscribe();
  encoded.set_id(subscriber.id);
  encoded.set_kinds(terms.kinds);
  encoded.set_threads(terms.threads);
  encoded.set_threshold_ns(terms.threshold_ns);
  encoded.set_one_in(terms.one_in);
  encoded.set_duration_ns(terms.duration_ns);
  const size_t dot = terms.target.rfind('.');
  encoded.set_class_name(terms.target.substr(0, dot));
  encoded.set_member(terms.target.substr(dot + 1));
  return OrderFrame(order);
}

wire::v1::DaemonFrame UnsubscribeOrder(const Subscriber& subscriber) {
  wire::v1::EventOrder order;
  order.set_unsubscribe(subscriber.id);
  return OrderFrame(order);
}

absl::StatusOr<std::shared_ptr<Subscriber>> EventHub::Open(SubscriptionTerms terms,
                                                           bool with_recent) {
  if (subscribers_.size() == kMaxSubscriptions) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "a JVM can have ", kMaxSubscriptions, " subscriptions: see whose with jvmtap events list"));
  }
  auto subscriber = std::make_shared<Subscriber>(++last_id_, std::move(terms));
  for (const std::shared_ptr<const Occurrence>& event : recent_) {
    if (with_recent && subscriber->Fits(*event)) subscriber->Add(event);
  }
  return subscribers_.emplace_back(std::move(subscriber));
}

void EventHub::Close(const Subscriber& subscriber) {
  std::erase_if(subscribers_, [&](const auto& open) { return open.get() == &subscriber; });
}

void EventHub::ChangeDefaults(Kinds kinds, const std::optional<DefaultChange>& change) {
  ForEachKind(kinds, [&](Kind kind) { changes_[IndexOf(kind)] = change; });
}

KindChanges EventHub::changed_defaults() const {
  KindChanges changed;
  ForEachKind(kAllKinds, [&](Kind kind) {
    if (const auto& change = changes_[IndexOf(kind)]) changed.Set(Only(kind), change->on);
  });
  return changed;
}

wire::v1::DaemonFrame EventHub::DefaultsOrder() const {
  wire::v1::EventOrder order;
  Encode(changed_defaults(), *order.mutable_callers());
  return OrderFrame(order);
}

v1::EventKind EventHub::Describe(Kind kind, int64_t now_ns) const {
  const auto left = [&](int64_t until_ns) {
    return TimeUtil::NanosecondsToDuration(std::max<int64_t>(0, until_ns - now_ns));
  };
  v1::EventKind described;
  described.set_name(NameOf(kind));
  described.set_summary(TextsOf(kind).summary);
  described.set_cost(TextsOf(kind).cost);
  described.set_per_thread(Has(kPerThreadKinds, kind));
  described.set_is_watch(Has(kWatchKinds, kind));
  described.set_unavailable(StateOf(kind).unavailable());
  described.set_enabled(StateOf(kind).enabled());
  described.set_enabled_threads(StateOf(kind).threads());
  described.set_default_on(StateOf(kind).default_on());
  const std::optional<DefaultChange>& change = changes_[IndexOf(kind)];
  described.set_default_set_by(change                      ? change->caller
                               : Has(set_by_option_, kind) ? "agent option"
                               : Has(set_by_flag_, kind)   ? "daemon flag"
                                                           : "built in");
  if (change && change->until_ns != INT64_MAX)
    *described.mutable_default_time_left() = left(change->until_ns);
  for (const std::shared_ptr<Subscriber>& subscriber : subscribers_) {
    if (!subscriber->since_ns || !Has(subscriber->terms.kinds, kind)) continue;
    v1::Subscription& subscription = *described.add_subscriptions();
    subscription.set_caller(subscriber->terms.caller);
    subscription.set_threads(subscriber->terms.threads);
    subscription.set_target(subscriber->terms.target);
    *subscription.mutable_time_left() = left(subscriber->until_ns());
  }
  return described;
}

void EventHub::Restart() {
  for (const std::shared_ptr<Subscriber>& subscriber : std::exchange(subscribers_, {}))
    subscriber->end = absl::AbortedError("the agent lost its connection: subscribe again");
}

void EventHub::SetState(const wire::v1::EventState& state) {
  has_state_ = true;
  for (wire::v1::KindState& unknown : states_)
    unknown.set_unavailable("this JVM's agent is too old: restart it with a newer one");
  for (const wire::v1::KindState& kind : state.kinds()) {
    if (kind.kind() < kKindCount) states_[kind.kind()] = kind;
  }
  set_by_option_ = state.set_by_option();
  set_by_flag_ = state.set_by_flag();
}

void EventHub::SetOutcome(uint64_t id, int64_t since_ns, const std::string& refusal) {
  const auto found = std::ranges::find(subscribers_, id, &Subscriber::id);
  if (found == subscribers_.end()) return;
  if (refusal.empty()) {
    (*found)->since_ns = since_ns;
  } else {
    (*found)->end = absl::FailedPreconditionError(refusal);
    subscribers_.erase(found);
  }
}

bool EventHub::Wants(Kind kind, int64_t duration_ns) const {
  return std::ranges::any_of(subscribers_, [&](const std::shared_ptr<Subscriber>& subscriber) {
    return Has(subscriber->terms.kinds, kind) && duration_ns >= subscriber->terms.threshold_ns;
  });
}

void EventHub::Publish(Occurrence event) {
  const auto shared = std::make_shared<const Occurrence>(std::move(event));
  for (const std::shared_ptr<Subscriber>& subscriber : subscribers_) subscriber->Offer(shared);
  if (Has(kStandardKinds, shared->kind) || !StateOf(shared->kind).default_on()) return;
  if (recent_.size() == kMaxRecent) recent_.pop_front();
  recent_.push_back(shared);
}

void EventHub::CountLost(Kinds kinds, int64_t count) {
  for (const std::shared_ptr<Subscriber>& subscriber : subscribers_) {
    if (subscriber->since_ns && (subscriber->terms.kinds & kinds) != 0)
      subscriber->CountLost(count);
  }
}

bool EventHub::Advance(int64_t now_ns) {
  std::erase_if(subscribers_, [&](const std::shared_ptr<Subscriber>& subscriber) {
    if (!subscriber->since_ns || now_ns < subscriber->until_ns() + kLateEventsNs) return false;
    subscriber->end = absl::OkStatus();
    return true;
  });
  bool changed = false;
  for (std::optional<DefaultChange>& change : changes_) {
    if (!change || now_ns < change->until_ns) continue;
    change.reset();
    changed = true;
  }
  return changed;
}

}  // namespace jvmtap::daemon

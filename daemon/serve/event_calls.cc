#include "daemon/serve/event_calls.h"

#include <google/protobuf/util/time_util.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "daemon/events/requests.h"
#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

constexpr absl::Duration kOrderPatience = absl::Seconds(8);
// How soon a client's leaving is noticed.
constexpr absl::Duration kLookInterval = absl::Milliseconds(100);
constexpr absl::Duration kQuietInterval = absl::Milliseconds(900);
constexpr size_t kEventsPerTake = 1024;
// Well below the size at which gRPC clients refuse a message.
constexpr size_t kEventReplyBytes = 1 << 20;

// These need the JVM's mutex.

std::string WhyLacking(const Jvm& jvm, Kind kind) {
  switch (kind) {
    case Kind::kGcDetail:
      return jvm.Unavailable(wire::v1::FEATURE_GC_LOG);
    case Kind::kNativeMemory:
      return jvm.Unavailable(wire::v1::FEATURE_NATIVE_MEMORY);
    case Kind::kNativeAllocation:
      return jvm.Unavailable(wire::v1::FEATURE_NATIVE_ALLOCATIONS);
    case Kind::kHeapAllocation:
      return jvm.Unavailable(wire::v1::FEATURE_HEAP_ALLOCATIONS);
    default:
      return jvm.event_hub.StateOf(kind).unavailable();
  }
}

// An agent says what is enabled just after its handshake.
absl::Status RequireControl(const Jvm& jvm, Kinds kinds) {
  if (!jvm.Unavailable(wire::v1::FEATURE_EVENT_CONTROL).empty())
    return NoData(jvm, "events", wire::v1::FEATURE_EVENT_CONTROL, {});
  const auto known = [&] { return jvm.event_hub.has_state() || !jvm.connected(); };
  if (!jvm.mutex.AwaitWithTimeout(absl::Condition(&known), kOrderPatience))
    return absl::AbortedError(jvm.identity().name() +
                              " does not answer: it may be paused or stopped");
  if (!jvm.connected())
    return absl::FailedPreconditionError(jvm.identity().name() + " is no longer running");
  absl::Status status;
  ForEachKind(kinds, [&](Kind kind) {
    if (const std::string why = WhyLacking(jvm, kind); !why.empty()) {
      status.Update(absl::FailedPreconditionError(
          absl::StrCat("no ", NameOf(kind), " for ", jvm.identity().name(), ": ", why)));
    }
  });
  return status;
}

// These take it.

absl::Status ListKinds(Jvm& jvm, const v1::ListEventKindsRequest& /*request*/,
                       v1::ListEventKindsResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  if (absl::Status status = RequireControl(jvm, 0); !status.ok()) return status;
  *reply.mutable_jvm() = jvm.Describe();
  ForEachKind(kAllKinds, [&](Kind kind) {
    v1::EventKind& described = *reply.add_kinds() = jvm.event_hub.Describe(kind, jvm.now_ns());
    described.set_unavailable(WhyLacking(jvm, kind));
  });
  return absl::OkStatus();
}

absl::Status SetDefaults(Jvm& jvm, const v1::SetEventDefaultsRequest& request,
                         v1::SetEventDefaultsResponse& reply) {
  const absl::StatusOr<DefaultsChange> change = ReadDefaultsChange(request);
  if (!change.ok()) return change.status();
  {
    const absl::MutexLock lock(&jvm.mutex);
    if (absl::Status status = RequireControl(jvm, change->enable); !status.ok()) return status;
    const int64_t now_ns = jvm.now_ns() + jvm.AgeNs(jvm.now_ns());
    EventHub& hub = jvm.event_hub;
    hub.ChangeDefaults(change->enable, {{true, change->caller, now_ns + change->on_ns}});
    hub.ChangeDefaults(change->disable, {{false, change->caller,
                                          change->off_ns ? now_ns + *change->off_ns : INT64_MAX}});
    hub.ChangeDefaults(change->reset, std::nullopt);
    // With the mutex held, so that the changes of two callers arrive in the order they were made.
    jvm.Send(hub.DefaultsOrder());
  }
  if (const absl::Status status = jvm.Command(OrderFrame({}), kOrderPatience); !status.ok()) {
    return {status.code(),
            absl::StrCat(status.message(),
                         absl::IsAborted(status) ? "; the change is made when it goes on" : "")};
  }
  return ListKinds(jvm, {}, *reply.mutable_list());
}

bool WriteEvents(const Subscriber::Unread& unread, int64_t wall_offset_ns, bool with_stacks,
                 ReplyStream& replies) {
  v1::SubscribeResponse reply;
  reply.set_missed_by_reader(unread.missed_by_reader);
  reply.set_missed_by_agent(unread.missed_by_agent);
  size_t bytes = 0;
  for (const std::shared_ptr<const Occurrence>& event : unread.events) {
    if (bytes > kEventReplyBytes) {
      if (!replies.Write(std::exchange(reply, {}))) return false;
      bytes = 0;
    }
    v1::Event& described = *reply.add_events();
    described.set_kind(NameOf(event->kind));
    *described.mutable_time() =
        google::protobuf::util::TimeUtil::NanosecondsToTimestamp(event->start_ns + wall_offset_ns);
    if (Has(kTimedKinds, event->kind)) described.set_duration_ns(event->duration_ns);
    described.set_subject(event->subject);
    event->describe(described, with_stacks);
    bytes += described.ByteSizeLong();
  }
  return replies.Write(reply);
}

// The mutex is never held while writing, so a slow reader holds up no one else.
absl::Status Relay(Jvm& jvm, Subscriber& subscriber, bool with_stacks, ReplyStream& replies) {
  // For a JVM that is stopped, whose clock does not get here.
  const absl::Time deadline =
      absl::Now() + absl::Nanoseconds(subscriber.terms.duration_ns) + absl::Seconds(3);
  const auto has_news = [&] {
    return subscriber.has_unread() || subscriber.end || !jvm.connected();
  };
  absl::Time written = absl::Now();
  while (replies.Sleep(absl::ZeroDuration())) {
    Subscriber::Unread unread;
    int64_t wall_offset_ns = 0;
    {
      const absl::MutexLock lock(&jvm.mutex);
      jvm.mutex.AwaitWithTimeout(absl::Condition(&has_news), kLookInterval);
      if (!subscriber.has_unread()) {
        if (subscriber.end) return *subscriber.end;
        if (jvm.Describe().state() == v1::JVM_STATE_VANISHED)
          return absl::AbortedError(jvm.identity().name() +
                                    " has vanished, so its last events may be missing");
        if (!jvm.connected() || absl::Now() > deadline) return absl::OkStatus();
      }
      unread = subscriber.Take(kEventsPerTake);
      wall_offset_ns = jvm.ToWallNs(0);
    }
    if (unread.events.empty() && unread.missed_by_agent == 0 &&
        absl::Now() - written < kQuietInterval)
      continue;
    written = absl::Now();
    if (!WriteEvents(unread, wall_offset_ns, with_stacks, replies)) break;
  }
  return absl::OkStatus();
}

absl::Status Subscribe(Jvm& jvm, const v1::SubscribeRequest& request, ReplyStream& replies) {
  const absl::StatusOr<SubscriptionTerms> terms = ReadTerms(request, replies.caller());
  if (!terms.ok()) return terms.status();
  std::shared_ptr<Subscriber> subscriber;
  const absl::Cleanup unsubscribe = [&] {
    if (subscriber == nullptr) return;
    const absl::MutexLock lock(&jvm.mutex);
    jvm.event_hub.Close(*subscriber);
    jvm.Send(UnsubscribeOrder(*subscriber));
  };
  v1::SubscribeResponse first;
  {
    const absl::MutexLock lock(&jvm.mutex);
    if (absl::Status status = RequireControl(jvm, terms->kinds); !status.ok()) return status;
    const auto opened = jvm.event_hub.Open(*terms, request.recent());
    if (!opened.ok()) return opened.status();
    subscriber = *opened;
    jvm.Send(SubscribeOrder(*subscriber));
    const auto answered = [&] {
      return subscriber->since_ns || subscriber->end || !jvm.connected();
    };
    jvm.mutex.AwaitWithTimeout(absl::Condition(&answered), kOrderPatience);
    if (!subscriber->since_ns) {
      return subscriber->end.value_or(absl::AbortedError(
          jvm.identity().name() + " does not answer: it may be paused, stopped or exiting"));
    }
    *first.mutable_jvm() = jvm.Describe();
  }
  return replies.Write(first) ? Relay(jvm, *subscriber, request.stacks(), replies)
                              : absl::OkStatus();
}

}  // namespace

void AddEventCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, ListKinds);
  AddJvmCall(registry, calls, SetDefaults);
  calls.AddStreaming<v1::SubscribeRequest>(
      [&registry](const v1::SubscribeRequest& request, ReplyStream& replies) {
        const absl::StatusOr<std::shared_ptr<Jvm>> jvm = registry.Find(request.jvm());
        return jvm.ok() ? Subscribe(**jvm, request, replies) : jvm.status();
      });
}

}  // namespace jvmtap::daemon

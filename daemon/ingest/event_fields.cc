#include "daemon/ingest/event_fields.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "daemon/contention/api_forms.h"
#include "daemon/contention/stack_meaning.h"
#include "daemon/ingest/java_text.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxUnfinishedWaits = 65536;
constexpr uint64_t kLargestLoss = uint64_t{1} << 40;

Occurrence OccurrenceOn(Party party, Kind kind, int64_t start_ns, int64_t duration_ns,
                        std::function<void(v1::Event&)> add_details) {
  Occurrence event{kind, 1, start_ns, duration_ns, party.name ? party.name->text : "", "", {}};
  event.describe = [party = std::move(party), add_details = std::move(add_details)](
                       v1::Event& described, bool with_stack) {
    if (add_details) add_details(described);
    if (party.thread == 0) return;
    *described.mutable_thread() =
        ToApi(Party{party.thread, party.name, with_stack ? party.stack : Interned<Stack>()});
    if (const Interned<Frame> frame =
            party.stack ? ApplicationFrame(*party.stack, {}) : Interned<Frame>())
      *described.mutable_thread()->mutable_frame() = ToApi(*frame);
  };
  return event;
}

Wait WaitFor(Interned<LockClass> lock_class, uint32_t hash, Party waiter, uint64_t start_ns,
             uint64_t duration_ns) {
  Wait wait;
  wait.start_ns = static_cast<int64_t>(start_ns);
  wait.end_ns = static_cast<int64_t>(start_ns + duration_ns);
  wait.key.lock_class = std::move(lock_class);
  wait.key.lock_hash = hash;
  wait.key.waiter = std::move(waiter);
  return wait;
}

Party PartyOf(const SymbolTable& symbols, uint64_t thread, uint32_t name, uint32_t stack) {
  return {static_cast<int64_t>(thread), symbols.Find<ThreadName>(name), symbols.Find<Stack>(stack)};
}

Kind KindOfWait(const Wait& wait) {
  const WaitKind kind = wait.key.lock_class ? wait.key.lock_class->kind : WaitKind::kMonitor;
  return kind == WaitKind::kMonitor ? Kind::kMonitorWait
         : kind == WaitKind::kLock  ? Kind::kLockWait
                                    : Kind::kOtherWait;
}

void PublishWait(const Wait& wait, Kind kind, uint32_t weight, EventHub& hub) {
  if (!hub.Wants(kind, wait.end_ns - wait.start_ns)) return;
  Occurrence event = OccurrenceOn(
      wait.key.waiter, kind, wait.start_ns, wait.end_ns - wait.start_ns,
      [lock_class = wait.key.lock_class, hash = wait.key.lock_hash](v1::Event& described) {
        *described.mutable_lock() = ToApi(lock_class, hash);
      });
  event.weight = weight;
  if (wait.key.lock_class) event.subject = wait.key.lock_class->name;
  hub.Publish(std::move(event));
}

void PublishSingle(const wire::v1::SingleEvent& single, const SymbolTable& symbols, EventHub& hub) {
  const auto kind = static_cast<Kind>(single.kind());
  const auto start_ns = static_cast<int64_t>(single.start_ns());
  const auto duration_ns = static_cast<int64_t>(single.duration_ns());
  const Party party = PartyOf(symbols, single.thread(), single.thread_name(), single.stack());
  if (kind == Kind::kOtherWait) {
    return PublishWait(WaitFor(symbols.Find<LockClass>(single.subject()), single.value(), party,
                               start_ns, duration_ns),
                       kind, single.weight(), hub);
  }
  Occurrence event = OccurrenceOn(
      party, kind, start_ns, duration_ns,
      [bytes = single.value()](v1::Event& described) { described.set_code_bytes(bytes); });
  event.weight = single.weight();
  if (const Interned<std::string>& subject = symbols.Find<std::string>(single.subject())) {
    // The JVM names an unloaded class without the marks of a signature.
    event.subject = kind == Kind::kResourceExhausted ? *subject
                    : kind == Kind::kClassUnload && !subject->starts_with('[')
                        ? ClassName("L" + *subject + ";")
                        : ClassName(*subject);
  }
  if (const Interned<std::string>& member = symbols.Find<std::string>(single.member()))
    event.subject += "." + *member;
  hub.Publish(std::move(event));
}

void ApplyEventState(wire::v1::EventState state, Jvm& jvm) {
  for (wire::v1::KindState& kind : *state.mutable_kinds()) {
    kind.set_unavailable(ToUtf8(kind.unavailable().substr(0, wire::v1::LIMIT_TEXT_BYTES)));
    kind.set_since_ns(std::min<uint64_t>(kind.since_ns(), jvm.now_ns()));
  }
  const bool is_first = !jvm.event_hub.has_state();
  jvm.event_hub.SetState(state);
  // After an attach there are no earlier pauses to be had.
  if (is_first && !jvm.waits_since_ns) {
    jvm.pauses_since_ns =
        std::max<int64_t>(jvm.pauses_since_ns,
                          static_cast<int64_t>(jvm.event_hub.StateOf(Kind::kGcPause).since_ns()));
  }
}

}  // namespace

absl::Status EventFields::Apply(const wire::v1::AgentFrame& frame, const SymbolTable& symbols,
                                Jvm& jvm) {
  EventHub& hub = jvm.event_hub;
  if (frame.has_hello()) hub.Restart();
  if (hub.Advance(jvm.now_ns()) || (frame.has_hello() && hub.changed_defaults().named() != 0))
    jvm.Send(hub.DefaultsOrder());
  if (!frame.event_state().empty()) ApplyEventState(*frame.event_state().rbegin(), jvm);
  for (const wire::v1::SubscriptionOutcome& outcome : frame.subscription_outcomes()) {
    hub.SetOutcome(outcome.id(),
                   static_cast<int64_t>(std::min(outcome.since_ns(), frame.monotonic_ns())),
                   ToUtf8(outcome.refusal().substr(0, 4 * size_t{wire::v1::LIMIT_TEXT_BYTES})));
  }

  for (const wire::v1::EventLoss& loss : frame.event_losses()) {
    if (loss.kind() < kKindCount)
      hub.CountLost(Only(static_cast<Kind>(loss.kind())),
                    static_cast<int64_t>(std::min(loss.count(), kLargestLoss)));
  }
  for (const wire::v1::SingleEvent& single : frame.single_events()) {
    if (single.start_ns() > frame.monotonic_ns() ||
        single.duration_ns() > frame.monotonic_ns() - single.start_ns())
      return absl::InvalidArgumentError("an event lies outside the JVM's life");
    if (single.kind() < kKindCount) PublishSingle(single, symbols, hub);
  }
  ApplyWaits(frame, symbols, hub);
  FinishWaits(frame, hub);
  return absl::OkStatus();
}

void EventFields::ApplyWaits(const wire::v1::AgentFrame& frame, const SymbolTable& symbols,
                             EventHub& hub) {
  const uint64_t dropped = frame.dropped_no_buffer() + frame.dropped_no_slot();
  if (const uint64_t more = dropped - std::exchange(waits_dropped_, dropped))
    hub.CountLost(kWaitKinds, static_cast<int64_t>(std::min(more, kLargestLoss)));
  if (!hub.Wants(Kind::kMonitorWait) && !hub.Wants(Kind::kLockWait) && !hub.Wants(Kind::kOtherWait))
    return;
  // ApplyContention has checked the columns.
  const wire::v1::Waits& waits = frame.waits();
  for (int i = 0; i < waits.start_ns_size(); ++i) {
    const Wait wait =
        WaitFor(symbols.Find<LockClass>(waits.lock_class(i)), waits.lock_hash(i),
                PartyOf(symbols, waits.thread(i), waits.thread_name(i), waits.stack(i)),
                waits.start_ns(i), waits.duration_ns(i));
    const Kind kind = KindOfWait(wait);
    if (kind != Kind::kLockWait) {
      PublishWait(wait, kind, 1, hub);
      continue;
    }
    const auto [last, is_new] = unfinished_.try_emplace(wait.key.waiter.thread);
    if (!is_new && last->second.wait.start_ns != wait.start_ns)
      PublishWait(last->second.wait, kind, 1, hub);
    last->second = {wait};
  }
}

// Between two parks a wait is not among the open ones, so it is over only if two ticks lack it.
void EventFields::FinishWaits(const wire::v1::AgentFrame& frame, EventHub& hub) {
  const bool all = frame.exiting() || unfinished_.size() > kMaxUnfinishedWaits;
  if (unfinished_.empty() || (!all && !frame.has_open_waits())) return;
  absl::flat_hash_set<std::pair<int64_t, int64_t>> open;
  for (int i = 0; i < frame.open_waits().thread_size(); ++i)
    open.emplace(frame.open_waits().thread(i), frame.open_waits().start_ns(i));
  std::vector<Wait> finished;
  absl::erase_if(unfinished_, [&](auto& entry) {
    auto& [thread, unfinished] = entry;
    const bool is_over = !open.contains({thread, unfinished.wait.start_ns});
    const bool was_over = std::exchange(unfinished.was_over_at_last_tick, is_over);
    if (is_over && (was_over || all)) finished.push_back(unfinished.wait);
    return all || (is_over && was_over);
  });
  std::ranges::sort(finished, {}, &Wait::end_ns);
  for (const Wait& wait : finished) PublishWait(wait, Kind::kLockWait, 1, hub);
}

}  // namespace jvmtap::daemon

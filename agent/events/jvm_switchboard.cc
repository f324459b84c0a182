#include "agent/events/jvm_switchboard.h"

#include <utility>

#include "agent/events/park_hook.h"
#include "agent/jvm/references.h"

namespace jvmtap::agent {
namespace {

// A thread that was in a callback as its event was turned off has this long to show its wait.
constexpr int64_t kLingerNs = kSecondNs;

struct Wire {
  Kind kind;
  jvmtiEvent event;
};
constexpr auto kWires = std::to_array<Wire>({
    {Kind::kMonitorWait, JVMTI_EVENT_MONITOR_CONTENDED_ENTER},
    {Kind::kOtherWait, JVMTI_EVENT_MONITOR_WAIT},
    {Kind::kThreadStart, JVMTI_EVENT_THREAD_START},
    {Kind::kThreadEnd, JVMTI_EVENT_THREAD_END},
    {Kind::kClassLoad, JVMTI_EVENT_CLASS_LOAD},
    {Kind::kCompilation, JVMTI_EVENT_COMPILED_METHOD_LOAD},
    {Kind::kResourceExhausted, JVMTI_EVENT_RESOURCE_EXHAUSTED},
    {Kind::kFieldRead, JVMTI_EVENT_FIELD_ACCESS},
    {Kind::kFieldWrite, JVMTI_EVENT_FIELD_MODIFICATION},
    {Kind::kMethodCall, JVMTI_EVENT_BREAKPOINT},
});

// The owner sampler follows Object.wait to find the threads that need their monitor back.
constexpr Kinds kNeedObjectWait = Only(Kind::kOtherWait, Kind::kLockOwner);

}  // namespace

const char* JvmThread::name() {
  if (name_ == nullptr)
    name_ = waits_.threads().Name(jni_, thread_, buffer_).empty() ? "" : buffer_.data();
  return name_;
}

void JvmThread::Switch(Kinds changed, Kinds kinds) {
  for (const Wire& wire : kWires) {
    if (!Has(changed, wire.kind)) continue;
    jvmti_->SetEventNotificationMode(Has(kinds, wire.kind) ? JVMTI_ENABLE : JVMTI_DISABLE,
                                     wire.event, thread_);
  }
  waits_.SetOwnKinds(thread_, kinds);
}

void JvmSwitchboard::SetEvent(jvmtiEvent event, bool on) {
  if (std::exchange(on_[event - JVMTI_MIN_EVENT_TYPE_VAL], on) != on)
    jvmti_->SetEventNotificationMode(on ? JVMTI_ENABLE : JVMTI_DISABLE, event, nullptr);
}

void JvmSwitchboard::Switch(const Demand& demand) {
  Trace& trace = probes_.waits.trace();
  const Kinds anywhere = demand.everywhere | demand.somewhere;
  switched_ns_ = NowNs();
  ForEachKind(kAllKinds, [&](Kind kind) {
    const Demand::Singles& singles = demand.singles[IndexOf(kind)];
    trace.singles.Configure(kind, singles.threshold_ns, singles.one_in);
  });

  // Ends first, so that nothing begins whose end is missed.
  if (Has(anywhere, Kind::kMonitorWait)) SetEvent(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, true);
  if ((anywhere & kNeedObjectWait) != 0 && !IsOn(JVMTI_EVENT_MONITOR_WAITED)) {
    trace.switches.other_waits_since_ns = switched_ns_;
    SetEvent(JVMTI_EVENT_MONITOR_WAITED, true);
  }
  if (!IsOn(JVMTI_EVENT_FRAME_POP)) probes_.watches.ForgetCalls();
  SetEvent(JVMTI_EVENT_FRAME_POP, Has(anywhere, Kind::kMethodCall));

  const int64_t kept_ns = Has(demand.defaults, Kind::kOtherWait) ? kept_other_wait_ns_ : INT64_MAX;
  trace.switches.shortest_kept_other_wait_ns = kept_ns;
  trace.switches.shortest_other_wait_ns =
      std::min(kept_ns, demand.singles[IndexOf(Kind::kOtherWait)].threshold_ns);
  trace.switches.somewhere |= demand.somewhere;
  trace.switches.everywhere = demand.everywhere;
  trace.switches.somewhere = demand.somewhere;
  RouteParks((anywhere & Only(Kind::kLockWait, Kind::kOtherWait)) != 0 ? &probes_.parks : nullptr);

  Kinds raised = demand.everywhere;
  if ((raised & kNeedObjectWait) != 0) raised |= Only(Kind::kOtherWait);
  // A new thread may fit a pattern.
  if (demand.somewhere != 0) raised |= Only(Kind::kThreadStart);
  for (const Wire& wire : kWires) SetEvent(wire.event, Has(raised, wire.kind));
  const Kinds changed = demand.everywhere ^ demand_.everywhere;
  if (Has(changed, Kind::kClassUnload))
    SwitchClassUnload(jvmti_, Has(demand.everywhere, Kind::kClassUnload));
  if (Has(changed, Kind::kLockOwner)) trace.sampler.bell().Ring();

  if (is_late_) {
    // The history of other waits follows the default alone.
    const Kinds begun = (changed & demand.everywhere) |
                        (demand.defaults & ~demand_.defaults & Only(Kind::kOtherWait));
    straggling_ |= begun;
    ForEachKind(begun, [&](Kind kind) { since_ns_[IndexOf(kind)] = switched_ns_; });
  }
  demand_ = demand;
}

void JvmSwitchboard::ForEachThread(const std::function<void(SwitchedThread&)>& visit) {
  const LocalFrame references(jni_);
  for (jthread thread : probes_.waits.threads().All()) {
    JvmThread switched(jvmti_, jni_, probes_.waits, thread);
    if (switched.CanBeSwitched()) visit(switched);
  }
}

void JvmSwitchboard::Settle() {
  is_late_ = true;
  const Kinds straggling = std::exchange(straggling_, 0);
  if (Has(straggling, Kind::kMonitorWait)) probes_.stragglers.NoteBlocked(jni_);
  if (Has(straggling, Kind::kLockWait)) probes_.stragglers.Repark(jni_);

  const Kinds anywhere = demand_.everywhere | demand_.somewhere;
  bool entering = Has(anywhere, Kind::kMonitorWait);
  bool waiting = (anywhere & kNeedObjectWait) != 0;
  if ((entering && waiting) || NowNs() - switched_ns_ < kLingerNs) return;
  probes_.waits.trace().waits.ForEachOpenWait([&](const WaitSlot&, uint32_t, const OpenWait& wait) {
    entering = entering || wait.what == Waiting::kMonitor;
    waiting = waiting || wait.what == Waiting::kNotification;
  });
  if (!entering) SetEvent(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, false);
  if (!waiting) SetEvent(JVMTI_EVENT_MONITOR_WAITED, false);
}

}  // namespace jvmtap::agent

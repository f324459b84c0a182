#include "agent/probes/wait_recorder.h"

#include <pthread.h>

#include "agent/jvm/references.h"
#include "agent/probes/process_probe.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

// Threads get renamed, and reading the name costs as much as the rest of an event.
constexpr int64_t kNameLifetimeNs = 10 * kMillisecondNs;

uint8_t KindOf(bool is_virtual, bool pins) {
  if (!is_virtual) return fields::ThreadKind::THREAD_KIND_UNSPECIFIED;
  return pins ? fields::ThreadKind::THREAD_KIND_PINNED : fields::ThreadKind::THREAD_KIND_VIRTUAL;
}

}  // namespace

WaitRecorder::WaitRecorder(jvmtiEnv* jvmti, JNIEnv* jni, Trace& trace, StackRecorder& stacks,
                           const Monitors* monitors)
    : jvmti_(jvmti),
      trace_(trace),
      stacks_(stacks),
      threads_(jvmti, jni),
      classes_(jvmti, trace.dictionary),
      virtual_threads_(jvmti, jni, threads_, monitors) {
  // The kernel has then checked the counters.
  if (ReadSmallFile("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc\n")
    trace.clock.UseCycles();
}

bool WaitRecorder::IsOnForThread(Kind kind, JNIEnv* jni, jthread current) const {
  return Has(trace_.switches.somewhere, kind) && !threads_.IsVirtual(jni, current) &&
         Has(OwnKinds(current), kind);
}

// They are a tag on the Thread object. Asking for the JVMTI storage of another thread crashes the
// JVM if that thread is just starting or ending.
Kinds WaitRecorder::OwnKinds(jthread thread) const {
  jlong kinds = 0;
  jvmti_->GetTag(thread, &kinds);
  return static_cast<Kinds>(kinds);
}

void WaitRecorder::SetOwnKinds(jthread thread, Kinds kinds) { jvmti_->SetTag(thread, kinds); }

WaitSlot* WaitRecorder::Prepare(JNIEnv* jni, const WaitStart& start, OpenWait& wait) {
  const int64_t thread = threads_.Id(jni, start.thread);
  if (thread == 0) return nullptr;
  WaitSlot* slot = trace_.waits.Reclaim(thread);
  if (slot == nullptr) {
    // An Object.wait that throws at once reports its start but not its end.
    End(jni, start.thread, trace_.waits.Claimed(thread));
    slot = trace_.waits.Reclaim(thread);
  }
  if (slot == nullptr) slot = trace_.waits.ClaimNew(thread, threads_.IsVirtual(jni, start.thread));
  if (slot == nullptr) return nullptr;

  WaitSlot::Memory& memory = slot->memory;
  wait = {slot->wait.Last().event, start.what, 0, start.address};
  WaitEvent& event = wait.event;
  if (start.acquisition == 0 || start.acquisition != memory.acquisition)
    event.start_ns = start.now_ns;
  memory.acquisition = start.acquisition;
  event.thread = thread;
  event.lock_class = start.lock_class;
  event.lock_hash = IdentityHash(jvmti_, start.lock);
  if (start.what != Waiting::kLock && (start.pins || !memory.is_virtual)) {
    pthread_getcpuclockid(pthread_self(), &wait.cpu_clock);
  }
  // The thread holds the monitor, and most such waits are never recorded.
  if (start.what == Waiting::kNotification) {
    slot->object_wait.store({event.lock_class, event.lock_hash}, std::memory_order_release);
    return slot;
  }

  const uint32_t generation = trace_.dictionary.generation();
  const uint8_t kind = KindOf(memory.is_virtual, start.pins);
  if (memory.name_generation != generation || memory.name_kind != kind ||
      start.now_ns - memory.named_at_ns > kNameLifetimeNs) {
    event.thread_name = ThreadName(jni, start.thread, kind);
    memory.name_generation = generation;
    memory.name_kind = kind;
    memory.named_at_ns = start.now_ns;
  }
  event.stack = stacks_.RecordCurrent(jni, start.thread, memory.is_virtual);
  return slot;
}

WaitSlot* WaitRecorder::Begin(JNIEnv* jni, const WaitStart& start) {
  const bool is_event = start.what != Waiting::kNotification;
  if (is_event) trace_.statistics.Add(Statistic::kObserved);
  OpenWait wait;
  WaitSlot* slot = Prepare(jni, start, wait);
  if (slot == nullptr) {
    if (is_event) trace_.statistics.Add(Statistic::kDroppedNoSlot);
    return nullptr;
  }
  if (slot->memory.is_virtual) {
    virtual_threads_.Enter(jni, VirtualThreads::PlaceOfWaiter(trace_.waits.IndexOf(*slot)),
                           start.thread);
  }
  trace_.waits.Begin(*slot, wait);
  if (is_event) trace_.sampler.Wake();
  return slot;
}

void WaitRecorder::End(JNIEnv* jni, jthread thread, WaitSlot* slot) {
  if (slot == nullptr) return;
  const int64_t now_ns = trace_.clock.EndNs();
  if (slot->memory.is_virtual) {
    virtual_threads_.Leave(jni, VirtualThreads::PlaceOfWaiter(trace_.waits.IndexOf(*slot)), thread);
  }
  if (slot->wait.Last().what == Waiting::kNotification) {
    trace_.waits.Cancel(*slot, now_ns);
  } else {
    trace_.waits.End(*slot, now_ns);
  }
}

void WaitRecorder::EndOther(JNIEnv* jni, jthread thread, jobject object, int64_t start_ns,
                            bool pins) {
  const int64_t now_ns = std::max(start_ns, trace_.clock.EndNs());
  if (now_ns - start_ns < trace_.switches.shortest_other_wait_ns.load(std::memory_order_relaxed))
    return;
  if (!IsOn(Kind::kOtherWait, jni, thread)) return;
  if (now_ns - start_ns < trace_.switches.shortest_kept_other_wait_ns)
    return AddSingle(jni, thread, object, start_ns, now_ns);
  trace_.statistics.Add(Statistic::kObserved);
  const uint32_t lock_class = classes_.Id(jni, object, fields::WaitKind::WAIT_KIND_OTHER);
  // Without its class, the daemon could not tell it from a wait for a lock.
  if (lock_class == 0) return trace_.statistics.Add(Statistic::kDroppedNoBuffer);
  OpenWait wait;
  WaitSlot* slot = Prepare(jni, {now_ns, thread, object, lock_class, Waiting::kLock, pins}, wait);
  if (slot == nullptr) return trace_.statistics.Add(Statistic::kDroppedNoSlot);
  wait.event.start_ns = start_ns;
  // So that no scan takes it for a blocked thread in the moment that it is published.
  wait.what = Waiting::kNotification;
  trace_.waits.Begin(*slot, wait);
  trace_.waits.End(*slot, now_ns);
}

void WaitRecorder::AddSingle(JNIEnv* jni, jthread thread, jobject object, int64_t start_ns,
                             int64_t end_ns) {
  const uint32_t weight = trace_.singles.Admit(Kind::kOtherWait, end_ns - start_ns);
  if (weight == 0) return;
  const Party party = Identify(jni, thread);
  trace_.singles.Add({Kind::kOtherWait, weight, start_ns, end_ns - start_ns, party.thread,
                      party.name,
                      stacks_.RecordCurrent(jni, thread, threads_.IsVirtual(jni, thread)),
                      classes_.Id(jni, object, fields::WaitKind::WAIT_KIND_OTHER), 0,
                      IdentityHash(jvmti_, object)});
}

void WaitRecorder::BeginUnmounted(jthread thread, int64_t start_ns) {
  jvmti_->SetThreadLocalStorage(thread, reinterpret_cast<void*>(start_ns));
}

void WaitRecorder::EndUnmounted(JNIEnv* jni, jthread thread, jobject object) {
  void* start_ns = nullptr;
  if (jvmti_->GetThreadLocalStorage(thread, &start_ns) != JVMTI_ERROR_NONE || start_ns == nullptr)
    return;
  BeginUnmounted(thread, 0);
  if (reinterpret_cast<int64_t>(start_ns) < trace_.switches.other_waits_since_ns) return;
  EndOther(jni, thread, object, reinterpret_cast<int64_t>(start_ns), false);
}

Party WaitRecorder::Identify(JNIEnv* jni, jthread thread) {
  return {threads_.Id(jni, thread),
          ThreadName(jni, thread, KindOf(threads_.IsVirtual(jni, thread), false))};
}

uint32_t WaitRecorder::ThreadName(JNIEnv* jni, jthread thread, uint32_t kind) {
  std::array<char, fields::Limit::LIMIT_TEXT_BYTES> buffer;
  const std::string_view name = threads_.Name(jni, thread, buffer);
  return Dictionary::Writer(trace_.dictionary).Tagged(DefinitionKind::kThreadName, name, kind);
}

}  // namespace jvmtap::agent

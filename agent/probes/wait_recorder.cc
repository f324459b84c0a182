#include "agent/probes/wait_recorder.h"

#include "agent/jvm/references.h"

namespace jvmtap::agent {
namespace {

// Threads get renamed, and reading the name costs as much as the rest of an event.
constexpr int64_t kNameLifetimeNs = 10 * kMillisecondNs;

}  // namespace

WaitRecorder::WaitRecorder(jvmtiEnv* jvmti, JNIEnv* jni, Trace& trace, StackRecorder& stacks)
    : jvmti_(jvmti),
      trace_(trace),
      stacks_(stacks),
      threads_(jvmti, jni),
      classes_(jvmti, trace.dictionary) {}

WaitSlot* WaitRecorder::Begin(JNIEnv* jni, const WaitStart& start) {
  trace_.statistics.Add(Statistic::kObserved);
  const int64_t thread = threads_.Id(jni, start.thread);
  WaitSlot* slot = nullptr;
  if (thread != 0) {
    slot = trace_.waits.Reclaim(thread);
    if (slot == nullptr)
      slot = trace_.waits.ClaimNew(thread, threads_.IsVirtual(jni, start.thread));
  }
  if (slot == nullptr) {
    trace_.statistics.Add(Statistic::kDroppedNoSlot);
    return nullptr;
  }

  WaitSlot::Memory& memory = slot->memory;
  WaitEvent wait = slot->wait.Last();
  if (start.acquisition == 0 || start.acquisition != memory.acquisition)
    wait.start_ns = start.now_ns;
  memory.acquisition = start.acquisition;
  const uint32_t generation = trace_.dictionary.generation();
  if (memory.name_generation != generation || start.now_ns - memory.named_at_ns > kNameLifetimeNs) {
    wait.thread_name = ThreadName(jni, start.thread, memory.is_virtual);
    memory.name_generation = generation;
    memory.named_at_ns = start.now_ns;
  }
  jint lock_hash = 0;
  jvmti_->GetObjectHashCode(start.lock, &lock_hash);
  wait.thread = thread;
  wait.lock_class = start.lock_class;
  wait.lock_hash = lock_hash;
  wait.stack = stacks_.RecordCurrent(jni, memory.is_virtual);
  trace_.waits.Begin(*slot, wait);
  return slot;
}

uint32_t WaitRecorder::ThreadName(JNIEnv* jni, jthread thread, bool is_virtual) {
  jvmtiThreadInfo info{};
  if (jvmti_->GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) return 0;
  const Allocated<char> name(jvmti_, info.name);
  const Local<> group(jni, info.thread_group);
  const Local<> loader(jni, info.context_class_loader);
  return Dictionary::Writer(trace_.dictionary)
      .Tagged(DefinitionKind::kThreadName, name.text(), is_virtual ? 1 : 0);
}

}  // namespace jvmtap::agent

// All probes of memory, as the agent's threads see them. They run on a thread of their own, because
// some readings take long.
#pragma once

#include <jvmti.h>

#include <deque>
#include <mutex>
#include <utility>

#include "agent/hotspot/internals.h"
#include "agent/jvm/worker.h"
#include "agent/link/source.h"
#include "agent/memory/heap_sampler.h"
#include "agent/memory/malloc_sampler.h"
#include "agent/memory/native_memory_probe.h"
#include "agent/memory/resident_probe.h"
#include "agent/probes/pools_probe.h"
#include "agent/probes/stack_recorder.h"
#include "agent/trace/trace.h"

namespace jvmtap::agent {

class MemoryProbes final : public Source {
 public:
  MemoryProbes(JavaVM* vm, jvmtiEnv* jvmti, Trace& trace, StackRecorder& stacks,
               const Internals& internals, int java_major, Mailbox& mailbox);

  // On the thread that starts the agent, before the sender runs.
  void Start(JNIEnv* jni, bool at_jvm_start = true);
  // For the poller: at least once a second, on each of the sender's ticks, and on a command.
  void Poll(JNIEnv* jni);
  // As the JVM exits.
  void Stop() { worker_.Stop(); }
  // Ships the answers to commands, which can be too long for the mailbox.
  void AddTo(FrameBuilder& frame, bool is_tick) override;

 private:
  struct Errand {
    Command command;
    uint64_t token = 0;
    NativeMemoryProbe::Output output = {};
    size_t sent_bytes = 0;
  };

  int64_t Work(JNIEnv* jni);
  void CarryOut(JNIEnv* jni, Errand& errand);
  void Read(JNIEnv* jni, bool on_command);

  JavaVM* vm_;
  jvmtiEnv* jvmti_;
  Trace& trace_;
  const Internals& internals_;
  Mailbox& mailbox_;
  Internal<Landmarks> landmarks_;
  PoolsProbe pools_;
  NativeMemoryProbe tracking_;
  ResidentProbe resident_;
  HeapSampler heap_;
  MallocSampler malloc_;
  Doorbell bell_;
  Worker worker_;
  // The worker's.
  uint64_t connection_ = 0;
  int64_t reading_due_ns_ = 0;
  // The poller's.
  std::pair<uint64_t, Kinds> announced_;

  std::mutex mutex_;
  std::deque<Errand> waiting_;
  std::deque<Errand> done_;
};

}  // namespace jvmtap::agent

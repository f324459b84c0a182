// Records waits for the probes. The waiting thread calls, and never blocks here. All the work is
// done in Begin, because at the end of a wait the thread holds the application's lock.
#pragma once

#include <jvmti.h>

#include <cstdint>

#include "agent/hotspot/monitors.h"
#include "agent/jvm/java_threads.h"
#include "agent/link/frame_builder.h"
#include "agent/probes/lock_classes.h"
#include "agent/probes/stack_recorder.h"
#include "agent/probes/virtual_threads.h"
#include "agent/trace/clock.h"
#include "agent/trace/trace.h"

namespace jvmtap::agent {

struct WaitStart {
  int64_t now_ns;
  jthread thread;
  jobject lock;
  uint32_t lock_class;
  Waiting what;
  // Whether a virtual thread would keep its carrier.
  bool pins;
  // A wait with the same non-zero value as the thread's previous one continues it.
  uint32_t acquisition = 0;
  // For OpenWait.
  uintptr_t address = 0;
};

class WaitRecorder {
 public:
  // `monitors` may be null.
  WaitRecorder(jvmtiEnv* jvmti, JNIEnv* jni, Trace& trace, StackRecorder& stacks,
               const Monitors* monitors);

  // For the calling thread, where the JVM cannot be told to leave an event out.
  bool IsOn(Kind kind, JNIEnv* jni, jthread current) const {
    return trace_.switches.Everywhere(kind) || IsOnForThread(kind, jni, current);
  }
  // The kinds that are on for one platform thread. Any Java thread may call.
  Kinds OwnKinds(jthread thread) const;
  void SetOwnKinds(jthread thread, Kinds kinds);

  int64_t StartNs() { return trace_.clock.StartNs(); }
  // Returns what to pass to End, which is null if the wait had to be dropped.
  WaitSlot* Begin(JNIEnv* jni, const WaitStart& start);
  void End(JNIEnv* jni, jthread thread, WaitSlot* slot);
  // What Begin returned to `thread`, for a probe that cannot keep it.
  WaitSlot* Current(JNIEnv* jni, jthread thread) {
    return trace_.waits.Claimed(threads_.Id(jni, thread));
  }

  // A wait that began at `start_ns` for `object`, which is not a lock, has ended.
  void EndOther(JNIEnv* jni, jthread thread, jobject object, int64_t start_ns, bool pins);

  // The same for a virtual thread that leaves its carrier meanwhile. It takes no slot, since idle
  // virtual threads may be countless.
  void BeginUnmounted(jthread thread, int64_t start_ns);
  void EndUnmounted(JNIEnv* jni, jthread thread, jobject object);

  // The id and name of any thread, for any thread.
  Party Identify(JNIEnv* jni, jthread thread);

  uint32_t IdentityOf(jobject object) const { return IdentityHash(jvmti_, object); }
  const JavaThreads& threads() const { return threads_; }
  LockClasses& classes() { return classes_; }
  VirtualThreads& virtual_threads() { return virtual_threads_; }
  StackRecorder& stacks() { return stacks_; }
  Trace& trace() { return trace_; }

 private:
  bool IsOnForThread(Kind kind, JNIEnv* jni, jthread current) const;
  // For a wait that only a subscriber wants, and which therefore stays out of the history.
  void AddSingle(JNIEnv* jni, jthread thread, jobject object, int64_t start_ns, int64_t end_ns);
  // Claims a slot and fills in `wait`, which is not yet published.
  WaitSlot* Prepare(JNIEnv* jni, const WaitStart& start, OpenWait& wait);
  uint32_t ThreadName(JNIEnv* jni, jthread thread, uint32_t kind);

  jvmtiEnv* jvmti_;
  Trace& trace_;
  StackRecorder& stacks_;
  JavaThreads threads_;
  LockClasses classes_;
  VirtualThreads virtual_threads_;
};

}  // namespace jvmtap::agent

// Records waits for the probes. The waiting thread calls, and never blocks here. All the work is
// done in Begin, because at the end of a wait the thread holds the application's lock.
#pragma once

#include <jvmti.h>

#include <cstdint>

#include "agent/jvm/java_threads.h"
#include "agent/probes/lock_classes.h"
#include "agent/probes/stack_recorder.h"
#include "agent/trace/clock.h"
#include "agent/trace/trace.h"

namespace jvmtap::agent {

struct WaitStart {
  int64_t now_ns;
  jthread thread;
  jobject lock;
  uint32_t lock_class;
  // A wait with the same non-zero value as the thread's previous one continues it.
  uint32_t acquisition;
};

class WaitRecorder {
 public:
  WaitRecorder(jvmtiEnv* jvmti, JNIEnv* jni, Trace& trace, StackRecorder& stacks);

  // Returns what to pass to End, which is null if the wait had to be dropped.
  WaitSlot* Begin(JNIEnv* jni, const WaitStart& start);
  void End(WaitSlot* slot) {
    if (slot != nullptr) trace_.waits.End(*slot, NowNs());
  }
  // What Begin returned to `thread`, for a probe that cannot keep it.
  WaitSlot* Current(JNIEnv* jni, jthread thread) {
    return trace_.waits.Claimed(threads_.Id(jni, thread));
  }

  const JavaThreads& threads() const { return threads_; }
  LockClasses& classes() { return classes_; }

 private:
  uint32_t ThreadName(JNIEnv* jni, jthread thread, bool is_virtual);

  jvmtiEnv* jvmti_;
  Trace& trace_;
  StackRecorder& stacks_;
  JavaThreads threads_;
  LockClasses classes_;
};

}  // namespace jvmtap::agent

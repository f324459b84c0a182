// Records reads and writes of marked fields, and times calls of marked methods from a breakpoint at
// their start until their frame pops. It never looks at a value.
#pragma once

#include <jvmti.h>

#include <atomic>
#include <cstdint>

#include "agent/probes/event_recorder.h"
#include "agent/trace/pages.h"

namespace jvmtap::agent {

class WatchProbe {
 public:
  WatchProbe(jvmtiEnv* jvmti, WaitRecorder& waits, EventRecorder& recorder)
      : jvmti_(jvmti), waits_(waits), recorder_(recorder) {}

  // For the thread where it happens. `kind` is the read or the write.
  void OnField(Kind kind, JNIEnv* jni, jthread thread, jclass type, jfieldID field);
  void OnBreakpoint(JNIEnv* jni, jthread thread);
  void OnFramePop(JNIEnv* jni, jthread thread, jmethodID method);

  // For the poller, before frame pops are enabled: earlier calls may have ended unseen.
  void ForgetCalls() { forgotten_ns_ = NowNs(); }

 private:
  static constexpr size_t kWindow = 16;

  // A call in progress. A virtual thread may end it on another carrier, so it is found by its key.
  struct Call {
    // The thread's id over the frame's depth; 0 if the place is free.
    std::atomic<uint64_t> key;
    // INT64_MAX while a thread is changing the place.
    std::atomic<int64_t> start_ns;
  };

  uint64_t KeyOf(JNIEnv* jni, jthread thread) const;
  Call& Place(uint64_t key, size_t step) {
    return calls_[(MixHash(0, key) + step) % calls_.size()];
  }
  Call* Find(uint64_t key);
  Call* Claim(uint64_t key);

  jvmtiEnv* jvmti_;
  WaitRecorder& waits_;
  EventRecorder& recorder_;
  Pages<Call> calls_{4096};
  std::atomic<int64_t> forgotten_ns_{0};
};

}  // namespace jvmtap::agent

// Records contended monitor entries and Object.wait, on the thread that waits.
#pragma once

#include <jvmti.h>

#include "agent/hotspot/monitors.h"
#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class MonitorProbe {
 public:
  // `monitors` may be null.
  MonitorProbe(WaitRecorder& recorder, const Monitors* monitors, int java_major)
      : recorder_(recorder), monitors_(monitors), pins_(java_major < 24) {}

  void OnEnter(JNIEnv* jni, jthread thread, jobject lock);
  void OnEntered(JNIEnv* jni, jthread thread) {
    recorder_.End(jni, thread, recorder_.Current(jni, thread));
  }
  void OnWait(JNIEnv* jni, jthread thread, jobject lock);
  void OnWaited(JNIEnv* jni, jthread thread, jobject lock, bool timed_out);

 private:
  bool Unmounts(JNIEnv* jni, jthread thread) const {
    return !pins_ && recorder_.threads().IsVirtual(jni, thread);
  }
  void Begin(JNIEnv* jni, jthread thread, jobject lock, Waiting what, uintptr_t address);

  WaitRecorder& recorder_;
  const Monitors* monitors_;
  // Whether a virtual thread keeps its carrier while it waits on a monitor.
  const bool pins_;
};

}  // namespace jvmtap::agent

// Records contended monitor entries, on the thread that waits.
#pragma once

#include <jvmti.h>

#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class MonitorProbe {
 public:
  explicit MonitorProbe(WaitRecorder& recorder) : recorder_(recorder) {}

  void OnEnter(JNIEnv* jni, jthread thread, jobject lock);
  void OnEntered(JNIEnv* jni, jthread thread) { recorder_.End(recorder_.Current(jni, thread)); }

 private:
  WaitRecorder& recorder_;
};

}  // namespace jvmtap::agent

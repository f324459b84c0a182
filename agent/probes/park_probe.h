// Records waits for java.util.concurrent locks, on the thread that parks.
#pragma once

#include <jvmti.h>

#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class ParkProbe {
 public:
  ParkProbe(jvmtiEnv* jvmti, WaitRecorder& recorder) : jvmti_(jvmti), recorder_(recorder) {}

  // Returns what to pass to AfterPark.
  WaitSlot* BeforePark(JNIEnv* jni);
  void AfterPark(WaitSlot* slot) { recorder_.End(slot); }

 private:
  jvmtiEnv* jvmti_;
  WaitRecorder& recorder_;
};

}  // namespace jvmtap::agent

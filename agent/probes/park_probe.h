// Records waits for java.util.concurrent locks and other long parks, on the thread that parks.
#pragma once

#include <jvmti.h>

#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class ParkProbe {
 public:
  // What a park keeps on its thread's stack.
  struct Park {
    jthread thread = nullptr;
    WaitSlot* slot = nullptr;
    // If the park is not for a lock: what it is for, and since when.
    jobject other = nullptr;
    int64_t start_ns = 0;
    bool is_condition = false;
  };

  ParkProbe(jvmtiEnv* jvmti, WaitRecorder& recorder) : jvmti_(jvmti), recorder_(recorder) {}

  // Around Unsafe.park, which a virtual thread reaches only when it is pinned. `timeout_ns` is 0
  // if there is none.
  Park BeforePark(JNIEnv* jni);
  void AfterPark(JNIEnv* jni, const Park& park, int64_t timeout_ns);

  // A virtual thread that is not pinned parks by leaving its carrier.
  void OnUnmount(JNIEnv* jni, jthread thread);
  void OnMount(JNIEnv* jni, jthread thread);

 private:
  Park Begin(JNIEnv* jni, jthread thread, bool pins);

  jvmtiEnv* jvmti_;
  WaitRecorder& recorder_;
};

}  // namespace jvmtap::agent

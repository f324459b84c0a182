// Records threads, classes and compiled code coming and going, pauses, and resources running out.
// Each call is for the thread that the JVM reports the event on.
#pragma once

#include <jvmti.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/probes/event_recorder.h"

namespace jvmtap::agent {

class LifecycleProbe {
 public:
  LifecycleProbe(JavaVM* vm, jvmtiEnv* jvmti, EventRecorder& recorder)
      : vm_(vm), jvmti_(jvmti), recorder_(recorder) {}

  // `kind` is the start or the end.
  void OnThread(Kind kind, JNIEnv* jni, jthread thread);
  void OnClassLoad(JNIEnv* jni, jthread thread, jclass type);
  void OnClassUnload(const char* name);
  void OnCompilation(jmethodID method, jint code_bytes);
  void OnExhaustion(JNIEnv* jni, const char* description);
  void OnPauseStart();
  void OnPauseFinish();

 private:
  JavaVM* vm_;
  jvmtiEnv* jvmti_;
  EventRecorder& recorder_;
  // Identity hashes of the classes that were loaded last.
  std::array<std::atomic<uint32_t>, 1024> loaded_{};
  // Only the JVM's own thread uses these.
  int pause_depth_ = 0;
  int64_t pause_start_ns_ = 0;
};

}  // namespace jvmtap::agent

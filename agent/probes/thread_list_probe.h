// Lists the platform threads every few seconds and on command, while a daemon listens. One worker
// thread calls.
#pragma once

#include <jvmti.h>

#include <cstdint>

#include "agent/link/frame_builder.h"
#include "agent/link/mailbox.h"
#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class ThreadListProbe {
 public:
  ThreadListProbe(jvmtiEnv* jvmti, WaitRecorder& recorder, Mailbox& mailbox)
      : jvmti_(jvmti), recorder_(recorder), mailbox_(mailbox) {}

  void Poll(JNIEnv* jni);

 private:
  void Describe(JNIEnv* jni, jthread thread, bool with_stack, FrameBuilder& message);

  jvmtiEnv* jvmti_;
  WaitRecorder& recorder_;
  Mailbox& mailbox_;
  int64_t due_ns_ = 0;
};

}  // namespace jvmtap::agent

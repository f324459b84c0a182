// Lists the platform threads every few seconds and on command, while a daemon listens. A wait for
// anything but a lock is no event until it ends, so a few threads that have not stirred since the
// last list get their stacks. One worker thread calls.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <map>
#include <vector>

#include "agent/hotspot/thread_clocks.h"
#include "agent/link/frame_builder.h"
#include "agent/link/mailbox.h"
#include "agent/probes/stall_probe.h"
#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class ThreadListProbe {
 public:
  // `clocks` may be null.
  ThreadListProbe(jvmtiEnv* jvmti, WaitRecorder& recorder, const ThreadClocks* clocks,
                  StallProbe& stalls, Mailbox& mailbox, int java_major)
      : jvmti_(jvmti),
        recorder_(recorder),
        clocks_(clocks),
        stalls_(stalls),
        mailbox_(mailbox),
        stacks_stop_the_world_(StacksStopTheWorld(java_major)) {}

  void Poll(JNIEnv* jni);

 private:
  struct Listed {
    jthread thread;
    Party party;
    jint state;
    int64_t cpu_ns;
    LockId object;
    // It waits for something other than a lock.
    bool rests;
  };
  struct Rest {
    int64_t cpu_ns;
    bool has_stack;
  };

  Listed Read(JNIEnv* jni, jthread thread);
  void AddStack(JNIEnv* jni, Listed& listed);
  void AddStacksOfStillThreads(JNIEnv* jni, std::vector<Listed>& threads);

  jvmtiEnv* jvmti_;
  WaitRecorder& recorder_;
  const ThreadClocks* clocks_;
  StallProbe& stalls_;
  Mailbox& mailbox_;
  const bool stacks_stop_the_world_;
  SafeReader reader_;
  int64_t due_ns_ = 0;
  int64_t stacks_due_ns_ = 0;
  uint64_t connection_ = 0;
  // By thread id, as of the last list.
  std::map<int64_t, Rest> resting_;
};

}  // namespace jvmtap::agent

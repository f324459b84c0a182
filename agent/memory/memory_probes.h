// All probes of memory, as the agent's threads see them.
#pragma once

#include <jvmti.h>

#include "agent/hotspot/internals.h"
#include "agent/link/source.h"
#include "agent/memory/native_memory_probe.h"
#include "agent/probes/stack_recorder.h"
#include "agent/trace/trace.h"

namespace jvmtap::agent {

class MemoryProbes final : public Source {
 public:
  MemoryProbes(JavaVM* /*vm*/, jvmtiEnv* /*jvmti*/, Trace& /*trace*/, StackRecorder& /*stacks*/,
               const Internals& internals, int java_major, Mailbox& mailbox)
      : native_memory_(internals.management, java_major, mailbox) {}

  // On the thread that starts the agent, before the sender runs.
  void Start(JNIEnv* /*jni*/) {}
  // For the poller: at least once a second, on each of the sender's ticks, and on a command.
  void Poll(JNIEnv* jni) { native_memory_.Poll(jni); }
  // As the JVM exits.
  void Stop() {}
  void AddTo(FrameBuilder& /*frame*/, bool /*is_tick*/) override {}

 private:
  NativeMemoryProbe native_memory_;
};

}  // namespace jvmtap::agent

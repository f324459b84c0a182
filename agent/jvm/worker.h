// An agent thread that may call the JVM. It sleeps on a doorbell, which unlike a raw monitor can be
// rung by the sender and by application threads without blocking.
#pragma once

#include <jvmti.h>

#include <atomic>
#include <cstdint>
#include <functional>

#include "agent/trace/doorbell.h"
#include "agent/trace/trace.h"

namespace jvmtap::agent {

class Worker {
 public:
  // Does one round of work and returns when the next is due. It may be called early.
  using Round = std::function<int64_t(JNIEnv*)>;

  Worker(Doorbell& bell, Trace& trace, Round round);

  // Throws std::runtime_error if the thread cannot be made.
  void Start(jvmtiEnv* jvmti, JNIEnv* jni, const char* name);

  // Ends the thread without waiting for it. The JVM's exit would otherwise wait 300 ms for a thread
  // that sleeps in native code.
  void Stop();
  // For a round that may be long.
  const std::atomic<bool>& stopping() const { return stopping_; }

 private:
  void Run(JNIEnv* jni);

  Doorbell& bell_;
  Trace& trace_;
  Round round_;
  std::atomic<bool> stopping_{false};
};

}  // namespace jvmtap::agent

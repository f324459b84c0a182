// Reads the queue of waiting threads inside a java.util.concurrent lock. Any Java thread may call.
// The queue changes meanwhile, so every step tolerates a null.
#pragma once

#include <jvmti.h>

#include <atomic>
#include <cstdint>

#include "agent/jvm/java_threads.h"
#include "agent/jvm/references.h"

namespace jvmtap::agent {

class LockQueue {
 public:
  // For instances of `type`, which is a synchronizer or a StampedLock. Zero bytes are no queue.
  void Init(jvmtiEnv* jvmti, JNIEnv* jni, jclass type);

  // Results are new local references, or null.

  jthread Owner(JNIEnv* jni, jobject lock) const;

  // The first queued thread, if it has asked to be woken and has not been. Then the lock is held,
  // and no release can pass without changing this.
  jthread FirstAsleep(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock);

  // Visits the queued threads, last first, until `visit(node, thread)` returns true.
  template <typename Visit>
  void Search(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock, Visit visit) {
    Local<> node(jni, Tail(jvmti, jni, lock));
    for (int step = 0; node && step < kLongestSearch; ++step) {
      const Local<> thread(jni, jni->GetObjectField(node.get(), waiter_));
      if (thread && visit(node.get(), thread.get())) return;
      node.Reset(jni->GetObjectField(node.get(), previous_));
    }
  }

  // Names the acquisition that `thread` is parking in, or returns 0 if it is not queued. Each call
  // of lock() makes one queue node however often it parks, so the node's identity hash serves.
  uint32_t Acquisition(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock, const JavaThreads& threads,
                       int64_t thread);

 private:
  static constexpr int kLongestSearch = 4096;

  // Also finds the fields of a node, whose class need not be loaded until there is one.
  jobject Tail(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock);

  jfieldID head_, tail_, owner_;
  std::atomic<jfieldID> previous_, next_, waiter_, status_;
  // Before JDK 14, a node asked to be woken by marking the one before it.
  std::atomic<bool> marks_previous_;
};

}  // namespace jvmtap::agent

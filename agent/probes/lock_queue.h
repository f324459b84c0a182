// Reads the queue of waiting threads inside a java.util.concurrent lock. Any Java thread may call.
// The queue changes meanwhile, so every step tolerates a null.
#pragma once

#include <jvmti.h>

#include <atomic>
#include <cstdint>

namespace jvmtap::agent {

class LockQueue {
 public:
  // For instances of `type`, which is a synchronizer or a StampedLock. Zero bytes are no queue.
  void Init(jvmtiEnv* jvmti, JNIEnv* jni, jclass type);

  bool HasOwner(JNIEnv* jni, jobject lock) const;

  // Names the acquisition that `thread` is parking in, or returns 0 if it is not queued. Each call
  // of lock() makes one queue node however often it parks, so the node's identity hash serves.
  uint32_t Acquisition(jvmtiEnv* jvmti, JNIEnv* jni, jobject lock, jthread thread);

 private:
  // The node class need not be loaded until there is a node.
  bool InitNodeFields(jvmtiEnv* jvmti, JNIEnv* jni, jobject node);

  jfieldID head_, tail_, owner_;
  std::atomic<jfieldID> previous_, next_, waiter_;
};

}  // namespace jvmtap::agent

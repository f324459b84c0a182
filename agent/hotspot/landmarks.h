// What the memory probes need to know of HotSpot: where its heap is, and whether a thread is inside
// it. Any thread may call.
#pragma once

#include <jni.h>

#include <cstdint>

#include "agent/hotspot/java_thread.h"
#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

class Landmarks {
 public:
  // Throws std::runtime_error if the JVM lacks something.
  Landmarks(const VmStructs& structs, const JavaThreadLayout& threads, JNIEnv* jni);

  // The address range that is reserved for the Java heap. It means nothing under ZGC.
  uintptr_t heap_start() const { return heap_start_; }
  uintptr_t heap_end() const { return heap_end_; }

  // Whether the calling thread may enter the JVM. The JVM itself calls into native libraries, and
  // so do compiled code and critical downcalls, without leaving their own state. Nor may a thread
  // in a JNI critical region, for which the collector may be waiting.
  bool MayEnter(JNIEnv* jni) const;

 private:
  JavaThreadLayout threads_;
  uintptr_t thread_state_;
  std::optional<uintptr_t> critical_depth_;
  uintptr_t heap_start_;
  uintptr_t heap_end_;
};

}  // namespace jvmtap::agent

// The parts of HotSpot that the agent reaches beyond JVMTI. Each is either there or has the reason
// why not, so that one failed self-check costs only the feature that needs it.
#pragma once

#include <jni.h>

#include <optional>
#include <string>

#include "agent/hotspot/frame_walker.h"
#include "agent/hotspot/g1_heap.h"
#include "agent/hotspot/management.h"
#include "agent/hotspot/monitors.h"
#include "agent/hotspot/native_methods.h"
#include "agent/hotspot/thread_clocks.h"

namespace jvmtap::agent {

template <typename T>
struct Internal {
  const T* get() const { return value ? &*value : nullptr; }

  std::optional<T> value;
  std::string why_not;
};

struct Internals {
  // For the thread `current`, once the JVM has started.
  Internals(JavaVM* vm, JNIEnv* jni, jobject current, int java_major, bool allowed);

  Internal<FrameWalker> frames;
  Internal<G1Heap> g1_heap;
  Internal<Management> management;
  Internal<Monitors> monitors;
  Internal<NativeMethods> native_methods;
  Internal<ThreadClocks> thread_clocks;
};

}  // namespace jvmtap::agent

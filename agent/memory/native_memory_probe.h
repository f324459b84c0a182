// Runs the diagnostic commands about memory, whose output passes through the Java heap. One worker
// thread calls.
#pragma once

#include <jni.h>

#include <cstdint>
#include <string>

#include "agent/hotspot/internals.h"
#include "agent/link/frame_builder.h"

namespace jvmtap::agent {

class NativeMemoryProbe {
 public:
  // One of the two is empty.
  struct Output {
    std::string text;
    std::string refusal;
  };

  NativeMemoryProbe(const Internal<Management>& management, int java_major)
      : management_(management), java_major_(java_major) {}

  // Whether a summary now keeps within the budget for allocating in the heap.
  bool IsDue() const;
  // Adds a summary of native memory tracking to the frame, or returns why there is none.
  std::string ReadSummary(JNIEnv* jni, FrameBuilder& frame);

  // These pause or stall the JVM.
  Output ReadDetail(JNIEnv* jni) const;
  Output CountClasses(JNIEnv* jni, bool with_garbage) const;

 private:
  Output Run(JNIEnv* jni, const std::string& command, int64_t room_bytes) const;
  Output Track(JNIEnv* jni, const std::string& level, int64_t room_bytes) const;

  const Internal<Management>& management_;
  const int java_major_;
  // It cannot be turned on later.
  bool tracking_off_ = false;
  int64_t due_ns_ = 0;
};

}  // namespace jvmtap::agent

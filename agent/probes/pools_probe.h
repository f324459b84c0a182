// Reads the sizes that perf data lacks or lets go stale: the heap in use, buffer pools, metaspace
// and the code cache. It loads no MXBean. One worker thread calls.
#pragma once

#include <jvmti.h>

#include <cstdint>

#include "agent/hotspot/internals.h"
#include "agent/link/frame_builder.h"
#include "agent/link/mailbox.h"

namespace jvmtap::agent {

class PoolsProbe {
 public:
  PoolsProbe(jvmtiEnv* jvmti, const Internal<Management>& management, int java_major,
             Mailbox& mailbox)
      : jvmti_(jvmti), management_(management), java_major_(java_major), mailbox_(mailbox) {}

  void Poll(JNIEnv* jni);
  // Of the next reading; 0 while there is no daemon.
  int64_t due_ns() const { return due_ns_; }
  // Adds a reading to the frame now. The reports allocate in the Java heap.
  void Read(JNIEnv* jni, bool with_reports, FrameBuilder& frame);

 private:
  void AddBufferPools(JNIEnv* jni, FrameBuilder& frame);
  // Null until it has been loaded, which a nearly full heap prevents.
  jclass Kept(JNIEnv* jni, const char* name, jweak& type) const;

  jvmtiEnv* jvmti_;
  const Internal<Management>& management_;
  const int java_major_;
  Mailbox& mailbox_;
  int64_t due_ns_ = 0;
  int64_t reports_due_ns_ = 0;
  // The classes that count the buffers. The JDK's own are never unloaded.
  jweak direct_ = nullptr;
  jweak mapped_ = nullptr;
};

}  // namespace jvmtap::agent

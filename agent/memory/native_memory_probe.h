// Reads the summary of native memory tracking every second and on command, while a daemon listens.
// One worker thread calls.
#pragma once

#include <jni.h>

#include <cstdint>
#include <string>

#include "agent/hotspot/internals.h"
#include "agent/link/mailbox.h"

namespace jvmtap::agent {

class NativeMemoryProbe {
 public:
  NativeMemoryProbe(const Internal<Management>& management, int java_major, Mailbox& mailbox);

  void Poll(JNIEnv* jni);

 private:
  // Posts a reading, or returns why not.
  std::string Read(JNIEnv* jni);

  const Internal<Management>& management_;
  const char* command_;
  Mailbox& mailbox_;
  bool tracking_off_ = false;
  int64_t due_ns_ = 0;
};

}  // namespace jvmtap::agent

// Has the JVM write its GC and safepoint log to a file in memory, which the sender ships and trims.
// A pipe would hang the JVM whenever its reader fell behind; this needs no reader at all.
#pragma once

#include <jni.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "agent/hotspot/internals.h"
#include "agent/link/mailbox.h"
#include "agent/link/source.h"
#include "agent/trace/descriptor.h"

namespace jvmtap::agent {

class GcLogProbe final : public Source {
 public:
  // At the JVM's start. If there can be no log, `mailbox` is told why.
  GcLogProbe(JNIEnv* jni, const Internal<Management>& management, int java_major, bool wanted,
             Mailbox& mailbox);

  bool works() const { return file_.valid(); }

  // For the poller, at least once a second: trims, carries out commands, and starts again after a
  // user's VM.log disable.
  void Poll(JNIEnv* jni);

  void AddTo(FrameBuilder& frame, bool is_tick) override;

 private:
  // Returns whether the JVM has the file open afterwards.
  bool Configure(JNIEnv* jni, bool detailed);
  bool IsOurFile(int fd) const;
  // Needs the mutex. Moves the file's new bytes to `unsent_`.
  void Drain();

  const Internal<Management>& management_;
  Mailbox& mailbox_;
  Descriptor file_;
  // The JVM's own descriptor for the file.
  int jvm_fd_ = -1;
  bool detailed_ = false;
  int64_t detailed_until_ns_ = 0;

  std::mutex mutex_;
  off_t offset_ = 0;
  std::string unsent_;
  bool gap_ = false;
};

}  // namespace jvmtap::agent

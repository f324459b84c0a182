// Has the JVM write its GC and safepoint log to a file in memory, which the sender ships and trims.
// A pipe would hang the JVM whenever its reader fell behind; this needs no reader at all.
#pragma once

#include <jni.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "agent/hotspot/internals.h"
#include "agent/link/mailbox.h"
#include "agent/link/source.h"
#include "agent/probes/g1_summary.h"
#include "agent/trace/switches.h"
#include "proto/descriptor.h"

namespace jvmtap::agent {

class GcLogProbe final : public Source {
 public:
  GcLogProbe(const Internals& internals, Switches& switches, Mailbox& mailbox)
      : management_(internals.management),
        g1_heap_(internals.g1_heap.get()),
        switches_(switches),
        mailbox_(mailbox) {}

  // At the JVM's start, once the poller runs, which keeps the file small. Returns whether there is
  // a log; if not, the mailbox is told why.
  bool Start(JNIEnv* jni, int java_major, bool wanted, std::string_view perf_data);

  // For the JVM's own thread.
  void OnPauseStart() {
    if (summarises_) summary_.OnPauseStart();
  }
  void OnPauseFinish() {
    if (!summarises_) return;
    summary_.OnPauseFinish();
    summary_.Log(is_on_ ? file_.get() : -1);
  }

  // For the poller, at least once a second: trims, carries out commands, follows the switches, and
  // starts again after a user's VM.log disable.
  void Poll(JNIEnv* jni);

  void AddTo(FrameBuilder& frame, bool is_tick) override;

 private:
  // Returns whether the JVM has the file open afterwards.
  bool Configure(JNIEnv* jni, bool detailed);
  void Close(JNIEnv* jni);
  std::string Output() const;
  bool IsOurFile(int fd) const;
  // Needs the mutex. Moves the file's new bytes to `unsent_`.
  void Drain();

  const Internal<Management>& management_;
  const G1Heap* g1_heap_;
  Switches& switches_;
  Mailbox& mailbox_;
  std::atomic<bool> started_{false};
  Descriptor file_;
  // The JVM's own descriptor for the file.
  int jvm_fd_ = -1;
  bool is_zgc_ = false;
  G1Summary summary_;
  std::atomic<bool> summarises_{false};
  std::atomic<bool> is_on_{false};
  bool detailed_ = false;
  int64_t detailed_until_ns_ = 0;
  // Not yet in effect, as when the heap is too full to run a command.
  std::vector<Command> commands_;

  std::mutex mutex_;
  off_t offset_ = 0;
  std::string unsent_;
  bool gap_ = false;
};

}  // namespace jvmtap::agent

// Has the JVM write its GC and safepoint log to memory, from where the sender ships it.
#pragma once

#include <jni.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "agent/hotspot/internals.h"
#include "agent/hotspot/log_stream.h"
#include "agent/link/mailbox.h"
#include "agent/link/source.h"
#include "agent/probes/g1_summary.h"
#include "agent/trace/switches.h"

namespace jvmtap::agent {

class GcLogProbe final : public Source {
 public:
  GcLogProbe(const Internals& internals, Switches& switches, Mailbox& mailbox)
      : management_(internals.management),
        g1_heap_(internals.g1_heap.get()),
        switches_(switches),
        mailbox_(mailbox) {}

  // At the JVM's start. Returns whether there is a log; if not, the mailbox is told why.
  bool Start(JNIEnv* jni, int java_major, bool wanted, std::string_view perf_data);

  // For the JVM's own thread.
  void OnPauseStart() {
    if (summarises_) summary_.OnPauseStart();
  }
  void OnPauseFinish() {
    if (!summarises_) return;
    summary_.OnPauseFinish();
    summary_.Log(stream_);
  }

  // For the poller, at least once a second: carries out commands, follows the switches, and
  // starts again after a user's VM.log disable.
  void Poll(JNIEnv* jni);

  void AddTo(FrameBuilder& frame, bool is_tick) override;

 private:
  // Returns whether the JVM has the stream open afterwards.
  bool Configure(JNIEnv* jni, bool detailed);
  // Returns whether VM.log was run for the stream.
  bool Run(JNIEnv* jni, const std::string& arguments) const;
  // Needs the mutex. Moves the stream's new bytes to `unsent_`.
  void Drain();

  const Internal<Management>& management_;
  const G1Heap* g1_heap_;
  Switches& switches_;
  Mailbox& mailbox_;
  std::atomic<bool> started_{false};
  LogStream stream_;
  bool can_redirect_ = true;
  bool is_zgc_ = false;
  G1Summary summary_;
  std::atomic<bool> summarises_{false};
  bool detailed_ = false;
  int64_t detailed_until_ns_ = 0;
  // Not yet in effect, as when the heap is too full to run a command.
  std::vector<Command> commands_;

  std::mutex mutex_;
  std::string unsent_;
  bool gap_ = false;
};

}  // namespace jvmtap::agent

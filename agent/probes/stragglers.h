// The threads that were already blocked when their kind of wait was turned on, as after an attach.
// No event will tell of them, yet they may be deadlocked. For agent threads.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <map>
#include <mutex>

#include "agent/hotspot/monitors.h"
#include "agent/hotspot/safe_reader.h"
#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class Stragglers {
 public:
  // `monitors` may be null.
  Stragglers(WaitRecorder& recorder, const Monitors* monitors)
      : recorder_(recorder), monitors_(monitors) {}

  // Notes those that are blocked on a monitor.
  void NoteBlocked(JNIEnv* jni);
  // Has those that are parked for a lock park again, this time in sight. A park may always return
  // for no reason, so locks check and go on waiting.
  void Repark(JNIEnv* jni);

  // The monitor that a noted thread is still blocked on, or 0.
  uintptr_t MonitorOf(JNIEnv* jni, jthread thread, const SafeReader& reader);

 private:
  struct Noted {
    uintptr_t monitor;
    // The wait table's, which changes when the thread blocks anew.
    uint32_t version;
  };

  Noted Look(JNIEnv* jni, jthread thread, const SafeReader& reader) const;

  WaitRecorder& recorder_;
  const Monitors* monitors_;
  std::mutex mutex_;
  std::map<int64_t, Noted> noted_;
};

}  // namespace jvmtap::agent

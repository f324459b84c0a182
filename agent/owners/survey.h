// One round's view of the JVM's threads and of the locks that they are blocked on. It holds local
// references, so it lives within one LocalFrame of the sampler's thread.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "agent/hotspot/monitors.h"
#include "agent/owners/contended_lock.h"
#include "agent/probes/stragglers.h"
#include "agent/probes/wait_recorder.h"

namespace jvmtap::agent {

class Survey {
 public:
  // `monitors` may be null.
  Survey(jvmtiEnv* jvmti, JNIEnv* jni, WaitRecorder& recorder, Stragglers& stragglers,
         const Monitors* monitors, const SafeReader& reader)
      : jvmti_(jvmti),
        jni_(jni),
        recorder_(recorder),
        stragglers_(stragglers),
        monitors_(monitors),
        reader_(reader) {}

  // Looking for re-entries costs time for every thread in the JVM.
  std::vector<ContendedLock> FindLocks(bool with_reentries);

  // By id. They are listed when first asked for.
  const std::map<int64_t, jthread>& PlatformThreads();
  // Null if it has ended or is a virtual thread that has not entered itself.
  jthread ThreadWithId(int64_t id);

 private:
  ContendedLock& LockOf(bool is_monitor, uint32_t hash);
  void FindObject(ContendedLock& lock);
  void AddMonitorReentries();
  void AddStraggler(jthread thread);
  void AddConditionReentries();

  jvmtiEnv* jvmti_;
  JNIEnv* jni_;
  WaitRecorder& recorder_;
  Stragglers& stragglers_;
  const Monitors* monitors_;
  const SafeReader& reader_;
  std::optional<std::map<int64_t, jthread>> threads_;
  std::map<std::pair<bool, uint32_t>, ContendedLock> locks_;
};

}  // namespace jvmtap::agent

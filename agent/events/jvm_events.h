// Asks the JVM for capabilities and events, and routes the events to the probes. JVMTI callbacks
// carry no context, so the routing is the process's.
#pragma once

#include <jvmti.h>

#include "agent/link/mailbox.h"
#include "agent/options.h"
#include "agent/probes/gc_snapshot_probe.h"
#include "agent/probes/monitor_probe.h"
#include "agent/probes/park_probe.h"
#include "agent/probes/release_probe.h"
#include "agent/probes/stack_recorder.h"

namespace jvmtap::agent {

struct Probes {
  MonitorProbe& monitors;
  ParkProbe& parks;
  ReleaseProbe& releases;
  StackRecorder& stacks;
  GcSnapshotProbe& gc_snapshots;
};

// At load. Throws std::runtime_error if the JVM refuses.
void RequestEvents(jvmtiEnv* jvmti, jvmtiEventVMInit on_start, jvmtiEventVMDeath on_exit);

// Once the JVM has started. `probes` must outlive it. What is not enabled is reported to `mailbox`.
void EnableProbes(jvmtiEnv* jvmti, JNIEnv* jni, const Probes& probes, const Options& options,
                  Mailbox& mailbox);

}  // namespace jvmtap::agent

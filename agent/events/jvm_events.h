// Asks the JVM for capabilities, and routes its events to the probes. JVMTI callbacks carry no
// context, so the routing is the process's.
#pragma once

#include <jvmti.h>

#include <array>
#include <string>

#include "agent/control/controller.h"
#include "agent/hotspot/internals.h"
#include "agent/link/mailbox.h"
#include "agent/options.h"
#include "agent/probes/gc_log_probe.h"
#include "agent/probes/gc_snapshot_probe.h"
#include "agent/probes/lifecycle_probe.h"
#include "agent/probes/monitor_probe.h"
#include "agent/probes/park_probe.h"
#include "agent/probes/release_probe.h"
#include "agent/probes/stragglers.h"
#include "agent/probes/watch_probe.h"

namespace jvmtap::agent {

struct Probes {
  WaitRecorder& waits;
  MonitorProbe& monitors;
  ParkProbe& parks;
  ReleaseProbe& releases;
  Stragglers& stragglers;
  GcLogProbe& gc_log;
  GcSnapshotProbe& gc_snapshots;
  LifecycleProbe& lifecycle;
  WatchProbe& watches;
};

// For each kind: why this JVM lacks it, or nothing.
using Unavailable = std::array<std::string, kKindCount>;

// At load, with no `on_start` if the JVM runs already. Throws std::runtime_error if it refuses.
void RequestEvents(jvmtiEnv* jvmti, const Options& options, jvmtiEventVMInit on_start,
                   jvmtiEventVMDeath on_exit);

// Once the JVM has started. It enables only what no kind controls. `probes` must outlive the JVM.
Unavailable ConnectProbes(jvmtiEnv* jvmti, JNIEnv* jni, const Probes& probes,
                          const Internals& internals, const Options& options, bool is_attach,
                          Mailbox& mailbox);
void RouteThreadStarts(Controller& controller);

// HotSpot's own event, which is not switched like the others.
void SwitchClassUnload(jvmtiEnv* jvmti, bool on);

}  // namespace jvmtap::agent

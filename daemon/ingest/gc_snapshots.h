// Works out a pause from the perf data on either side of it, for JVMs that have no GC log.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "daemon/counters/perf_data.h"
#include "daemon/jvm/jvm.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

struct HeapSpaces {
  int64_t used_bytes() const { return eden_bytes + survivor_bytes + old_bytes; }

  int64_t eden_bytes;
  int64_t eden_capacity_bytes;
  int64_t survivor_bytes;
  int64_t old_bytes;
  int64_t young_collections;
  int64_t full_collections;
};

// Nothing for a collector that has no eden and survivor spaces.
std::optional<HeapSpaces> SpacesOf(const std::vector<PerfCounter>& counters);

// These need the JVM's mutex.

// Some pauses before now were missed.
void NoteGap(Jvm& jvm);
// The record goes on from this time, which for what the agent has kept lies before the gap was
// told.
void NoteRecord(int64_t time_ns, Jvm& jvm);
// Snapshots that cannot be read count as a gap.
void ApplyGcSnapshots(const wire::v1::GcSnapshots& snapshots, Jvm& jvm);

}  // namespace jvmtap::daemon

// The names of the uses of resident memory, and of the counters that keep their history.
#pragma once

#include <string>

#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// These are own counters' names, without "jvmtap.".
inline constexpr char kRssCounter[] = "process.resident_bytes";
inline constexpr char kPeakRssCounter[] = "process.peak_resident_bytes";
inline constexpr char kSwapCounter[] = "process.swap_bytes";
inline constexpr char kPageCacheCounter[] = "cgroup.memory.page_cache_bytes";
inline constexpr char kHeapAfterGcCounter[] = "heap.after_gc_bytes";
// The least of those from one marking cycle or full collection to the next.
inline constexpr char kHeapFloorCounter[] = "heap.floor_bytes";
inline constexpr char kClassCountCounter[] = "nmt.classes";
inline constexpr char kThreadCountCounter[] = "nmt.threads";

// Such as "Java heap".
std::string NameOfUse(v1::MemoryUse use);
// Such as "memory.java_heap_bytes".
std::string CounterOfUse(v1::MemoryUse use);
// Such as "nmt.java_heap.", which "committed_bytes" or "reserved_bytes" follows.
std::string CountersOfCategory(const std::string& category);

}  // namespace jvmtap::daemon

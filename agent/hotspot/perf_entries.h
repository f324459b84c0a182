// Finds the entries of this JVM's perf data, for the probes that read a few within a pause. The
// daemon does all other parsing. Any thread may call.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace jvmtap::agent {

inline constexpr size_t kPerfHeaderBytes = 32;

// These are parts of the live region.
struct PerfEntry {
  std::string_view whole;
  std::string_view name;
  std::string_view value;
};

// The part of a region that holds counters now.
std::string_view UsedPart(std::string_view region);
std::vector<PerfEntry> PerfEntries(std::string_view region);
// The header of a region like this one, for `count` entries that follow it and end at `bytes`.
std::string PerfHeader(std::string_view region, size_t count, size_t bytes);

}  // namespace jvmtap::agent

// Reads a copy of HotSpot's perf data region.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace jvmtap::daemon {

struct PerfCounter {
  std::string name;
  // Text is as the JVM wrote it, in no certain encoding.
  std::variant<int64_t, std::string> value;
};

// The counters in the JVM's order, or an error that says what is wrong with the region.
absl::StatusOr<std::vector<PerfCounter>> ParsePerfData(std::string_view region);

}  // namespace jvmtap::daemon

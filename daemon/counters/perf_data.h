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

// The counters in the JVM's order, then those that jcmd derives from the header; or an error that
// says what is wrong. `region` is at least the used part of `capacity` bytes.
absl::StatusOr<std::vector<PerfCounter>> ParsePerfData(std::string_view region, size_t capacity);

}  // namespace jvmtap::daemon

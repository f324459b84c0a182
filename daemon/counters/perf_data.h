// Reads a copy of HotSpot's perf data region.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "jvmtap/v1/counters.pb.h"

namespace jvmtap::daemon {

struct PerfCounter {
  std::string name;
  // Text is as the JVM wrote it, in no certain encoding.
  std::variant<int64_t, std::string> value;
  v1::CounterUnit unit = v1::COUNTER_UNIT_NONE;
  v1::Variability variability = v1::VARIABILITY_VARIABLE;
  // Of a number in the region; 0 for any other.
  size_t offset = 0;
};

std::optional<int64_t> NumberOf(const std::vector<PerfCounter>& counters, std::string_view name);
// Empty if there is no such text.
std::string TextOf(const std::vector<PerfCounter>& counters, std::string_view name);
// Such as "G1"; empty if it is unknown.
std::string CollectorOf(const std::vector<PerfCounter>& counters);

// The counters in the JVM's order, then those that jcmd derives from the header; or an error that
// says what is wrong. `region` is at least the used part of `capacity` bytes.
absl::StatusOr<std::vector<PerfCounter>> ParsePerfData(std::string_view region, size_t capacity);
// Gives the variable numbers of `region` to `counters` and to `parsed`, the region that those came
// from. If anything else differs it returns false, and `region` must be parsed.
bool RefreshNumbers(std::string_view region, std::string& parsed,
                    std::vector<PerfCounter>& counters);

}  // namespace jvmtap::daemon

// The pieces that the JVM's and the kernel's reports about memory are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace jvmtap::daemon {

// No figure is larger, so that sums of thousands cannot overflow.
inline constexpr int64_t kLargestSize = int64_t{1} << 50;

// Without blanks at either end, and without empty ones.
std::vector<absl::string_view> TrimmedLines(absl::string_view text);

// The number after the first `key`, scaled by its unit if it has one, as in "=12KB" or ":  12 kB".
std::optional<int64_t> FigureAfter(absl::string_view text, absl::string_view key);

// For output that is not what was asked for.
absl::Status UnexpectedAnswer(absl::string_view text);

// Trimmed and cut to `limit` bytes, with "?" for each byte that is not printable ASCII.
std::string PlainText(absl::string_view text, size_t limit);

}  // namespace jvmtap::daemon

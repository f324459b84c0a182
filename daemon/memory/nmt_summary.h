// Reads the output of VM.native_memory summary, of JDK 8 to 25 and at any scale.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// Categories that it has never heard of are kept like any other. The time is left unset.
absl::StatusOr<v1::MemorySummary> ParseNmtSummary(std::string_view text);

}  // namespace jvmtap::daemon

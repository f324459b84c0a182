// Reads the summary in the output of VM.native_memory, of JDK 8 to 25 and at any scale.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// Categories that it has never heard of are kept like any other. The time is left unset.
absl::StatusOr<v1::MemorySummary> ParseNmtSummary(absl::string_view text);

// One with no figures if there is none of that name.
const v1::MemoryCategory& CategoryOf(const v1::MemorySummary& summary, absl::string_view name);

}  // namespace jvmtap::daemon

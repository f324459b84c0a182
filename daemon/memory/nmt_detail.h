// Reads the diagnostic commands that go into a baseline's detail.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// Adds the sites and regions in the output of VM.native_memory detail. Fails if that is cut off.
absl::Status ParseNmtDetail(absl::string_view text, v1::MemoryDetail& detail);

// Adds the classes in the output of GC.class_histogram, which must be valid UTF-8.
absl::Status ParseClassHistogram(absl::string_view text, v1::MemoryDetail& detail);

}  // namespace jvmtap::daemon

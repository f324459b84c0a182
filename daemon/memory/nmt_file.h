// Reads output of jcmd VM.native_memory as people save it.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// Fills in the baseline's summary and, if the file has one, the detail. An error names what is
// wrong with the file.
absl::Status ParseNmtFile(std::string text, v1::Baseline& baseline, v1::MemoryDetail& detail);

}  // namespace jvmtap::daemon

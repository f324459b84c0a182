// Decodes the fields of a frame that are about waits, owners and threads.
#pragma once

#include "absl/status/status.h"
#include "daemon/ingest/symbol_table.h"
#include "daemon/jvm/jvm.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

// Applies all of them or, if one is invalid, none. The JVM's mutex must be held, and its clock must
// be at the frame's time.
absl::Status ApplyContention(const wire::v1::AgentFrame& frame, const SymbolTable& symbols,
                             Jvm& jvm);

}  // namespace jvmtap::daemon

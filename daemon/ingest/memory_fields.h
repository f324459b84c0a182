// Decodes the fields of one connection's frames that are about memory. The JVM's mutex must be
// held, and its clock must be at the frame's time.
#pragma once

#include "absl/status/status.h"
#include "daemon/ingest/symbol_table.h"
#include "daemon/jvm/jvm.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

class MemoryFields {
 public:
  // Also for the handshake, after its answer has been sent. An error closes the connection.
  absl::Status Apply(const wire::v1::AgentFrame& frame, const SymbolTable& symbols, Jvm& jvm);
};

}  // namespace jvmtap::daemon

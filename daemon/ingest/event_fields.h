// Decodes the fields of one connection's frames that are about single events and their switches,
// and passes waits on to their subscribers. The JVM's mutex must be held, and its clock must be at
// the frame's time.
#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "daemon/ingest/symbol_table.h"
#include "daemon/jvm/jvm.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

class EventFields {
 public:
  // Also for the handshake, after its answer has been sent. An error closes the connection.
  absl::Status Apply(const wire::v1::AgentFrame& frame, const SymbolTable& symbols, Jvm& jvm);

 private:
  // A wait for a lock, which the thread may yet continue by parking again.
  struct Unfinished {
    Wait wait;
    bool was_over_at_last_tick = false;
  };

  void ApplyWaits(const wire::v1::AgentFrame& frame, const SymbolTable& symbols, EventHub& hub);
  void FinishWaits(const wire::v1::AgentFrame& frame, EventHub& hub);

  // By thread.
  absl::flat_hash_map<int64_t, Unfinished> unfinished_;
  uint64_t waits_dropped_ = 0;
};

}  // namespace jvmtap::daemon

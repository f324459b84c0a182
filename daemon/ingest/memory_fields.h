// Decodes the fields of one connection's frames that are about memory. The JVM's mutex must be
// held, and its clock must be at the frame's time.
#pragma once

#include <map>
#include <optional>

#include "absl/status/status.h"
#include "daemon/ingest/allocation_fields.h"
#include "daemon/ingest/symbol_table.h"
#include "daemon/jvm/jvm.h"
#include "daemon/memory/collection_record.h"
#include "daemon/memory/resident_account.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

class MemoryFields {
 public:
  // Also for the handshake, after its answer has been sent. An error closes the connection.
  absl::Status Apply(const wire::v1::AgentFrame& frame, const SymbolTable& symbols, Jvm& jvm);

 private:
  void ApplyJvmSizes(const wire::v1::AgentFrame& frame, const Jvm& jvm);
  void ApplySummary(const wire::v1::NativeMemory& reading, Jvm& jvm);
  void ApplyLayout(const wire::v1::MemoryFields& fields, Jvm& jvm);
  void ApplyStatus(const std::string& text, Jvm& jvm);
  void ReadNewPauses(Jvm& jvm);
  void TakeAutomaticBaseline(const v1::Baseline& figures, Jvm& jvm);
  // Renews the JVM's counters and its latest figures.
  void Publish(Jvm& jvm);

  JvmSizes sizes_;
  std::optional<ProcessSizes> process_;
  ResidentAccount account_;
  int64_t malloc_read_ns_ = 0;
  CollectionRecord collections_;
  // The starts of the newest pause that was read, and of the newest that gave the heap's size.
  int64_t last_pause_ns_ = 0;
  int64_t last_sized_pause_ns_ = 0;
  // The least that a collection has left since the marking that began at this time.
  int64_t marked_ns_ = 0;
  std::optional<int64_t> least_left_bytes_;
  // Since when the JVM has loaded hardly any classes, and how many it had then.
  int64_t calm_since_ns_ = 0;
  int64_t calm_classes_ = -1;
  std::map<v1::AllocationKind, AllocationFields> allocations_;
};

}  // namespace jvmtap::daemon

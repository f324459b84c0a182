// Applies one connection's frames to its JVM. It does no I/O. Only the ingest thread uses it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "daemon/ingest/event_fields.h"
#include "daemon/ingest/memory_fields.h"
#include "daemon/ingest/runtime_fields.h"
#include "daemon/ingest/symbol_table.h"
#include "daemon/jvm/registry.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

class AgentStream {
 public:
  AgentStream(Registry& registry, AgentLink link, bool mask_secrets);
  AgentStream(const AgentStream&) = delete;
  AgentStream& operator=(const AgentStream&) = delete;
  // Tells the JVM that the connection has ended.
  ~AgentStream();

  // After an error, which names the cause, the connection must be closed.
  absl::Status Consume(std::string_view bytes);

  // Null until the first frame.
  const Jvm* jvm() const { return jvm_.get(); }
  // What the agent's definitions count towards their limits.
  size_t defined_bytes() const { return symbols_.defined_bytes(); }
  // Frees what the largest frame so far has left allocated.
  void ReleaseFrame() { wire::v1::AgentFrame().Swap(&frame_); }

 private:
  absl::Status Greet();
  absl::Status Apply(Jvm& jvm);
  void ApplyAccount(Jvm& jvm);
  void ApplyAgentState(Jvm& jvm);

  Registry& registry_;
  AgentLink link_;
  RuntimeFields runtime_;
  MemoryFields memory_;
  EventFields events_;
  std::shared_ptr<Jvm> jvm_;
  std::string instance_id_;
  uint64_t connection_ = 0;
  uint64_t sequence_ = 0;
  SymbolTable symbols_;
  // Reused, to keep its allocations.
  wire::v1::AgentFrame frame_;
};

}  // namespace jvmtap::daemon

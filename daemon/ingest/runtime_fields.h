// Decodes the fields of one connection's frames that are about counters, safepoints and
// collections. The JVM's mutex must be held, and its clock must be at the frame's time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "daemon/gc/gc_log.h"
#include "daemon/jvm/jvm.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

// Also for a JVM that has no agent.
void ApplyPerfData(std::string_view region, size_t capacity, bool mask_secrets, Jvm& jvm);

class RuntimeFields {
 public:
  explicit RuntimeFields(bool mask_secrets) : mask_secrets_(mask_secrets) {}

  void Apply(const wire::v1::AgentFrame& frame, Jvm& jvm);

 private:
  void ApplyGauges(const wire::v1::AgentFrame& frame, Jvm& jvm);
  // Makes counters of what other subjects have summed, so that it can be charted.
  void ApplyTotals(Jvm& jvm);
  void ApplyLog(const wire::v1::AgentFrame& frame, Jvm& jvm);

  const bool mask_secrets_;
  GcLog gc_log_;
  std::string unfinished_line_;
  int64_t collections_ = -1;
  int64_t pauses_ = -1;
  int64_t wait_ns_ = 0;
};

}  // namespace jvmtap::daemon

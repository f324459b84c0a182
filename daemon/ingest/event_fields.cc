#include "daemon/ingest/event_fields.h"

namespace jvmtap::daemon {

absl::Status EventFields::Apply(const wire::v1::AgentFrame& /*frame*/,
                                const SymbolTable& /*symbols*/, Jvm& /*jvm*/) {
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon

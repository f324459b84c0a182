#include "daemon/ingest/memory_fields.h"

#include <google/protobuf/util/time_util.h>

#include "daemon/memory/nmt_summary.h"

namespace jvmtap::daemon {

absl::Status MemoryFields::Apply(const wire::v1::AgentFrame& frame, const SymbolTable& /*symbols*/,
                                 Jvm& jvm) {
  if (frame.memory().empty()) return absl::OkStatus();
  const wire::v1::NativeMemory& newest = frame.memory().rbegin()->native_memory();
  MemoryState& memory = jvm.memory;
  memory.summary = ParseNmtSummary(newest.summary());
  memory.read_ns = static_cast<int64_t>(std::min(newest.monotonic_ns(), frame.monotonic_ns()));
  if (memory.summary.ok()) {
    *memory.summary->mutable_time() =
        google::protobuf::util::TimeUtil::NanosecondsToTimestamp(jvm.ToWallNs(memory.read_ns));
  }
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon

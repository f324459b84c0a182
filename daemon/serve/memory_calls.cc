#include <google/protobuf/util/time_util.h>

#include "daemon/serve/calls.h"
#include "daemon/serve/replies.h"

namespace jvmtap::daemon {
namespace {

constexpr wire::v1::Feature kFeature = wire::v1::FEATURE_NATIVE_MEMORY;

// Needs the JVM's mutex.
absl::Status Newest(const Jvm& jvm, v1::GetMemoryResponse& reply) {
  if (!jvm.memory.ok()) return NoData(jvm, "native memory data", kFeature, jvm.memory.status());
  *reply.mutable_jvm() = jvm.Describe();
  *reply.mutable_summary() = *jvm.memory;
  *reply.mutable_age() =
      google::protobuf::util::TimeUtil::NanosecondsToDuration(jvm.AgeNs(jvm.memory_read_ns));
  reply.set_stale(jvm.Unavailable(kFeature));
  return absl::OkStatus();
}

}  // namespace

absl::Status Answer(Jvm& jvm, const v1::GetMemoryRequest& /*request*/,
                    v1::GetMemoryResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  return Newest(jvm, reply);
}

absl::Status Answer(Jvm& jvm, const v1::RefreshMemoryRequest& /*request*/,
                    v1::RefreshMemoryResponse& /*reply*/) {
  return jvm.Command(wire::v1::COMMAND_READ_NATIVE_MEMORY);
}

absl::Status Answer(Jvm& jvm, const v1::CreateBaselineRequest& request,
                    v1::CreateBaselineResponse& reply) {
  if (absl::Status status = jvm.Command(wire::v1::COMMAND_READ_NATIVE_MEMORY); !status.ok())
    return status;
  const absl::MutexLock lock(&jvm.mutex);
  if (absl::Status status = Newest(jvm, *reply.mutable_memory()); !status.ok()) return status;
  if (!reply.memory().stale().empty())
    return NoData(jvm, "current native memory data", kFeature, {});
  return jvm.baselines.Add(request.label(), reply.memory().summary());
}

absl::Status Answer(Jvm& jvm, const v1::DiffMemoryRequest& request, v1::DiffMemoryResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  if (absl::Status status = Newest(jvm, *reply.mutable_memory()); !status.ok()) return status;
  return jvm.baselines.Diff(request.label(), reply.memory().summary(), reply);
}

}  // namespace jvmtap::daemon

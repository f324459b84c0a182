#include "daemon/serve/memory_calls.h"

#include <google/protobuf/util/time_util.h>

#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

constexpr wire::v1::Feature kNativeMemory = wire::v1::FEATURE_NATIVE_MEMORY;

// Needs the JVM's mutex.
absl::Status Newest(const Jvm& jvm, v1::GetMemoryResponse& reply) {
  if (!jvm.memory.summary.ok())
    return NoData(jvm, "native memory data", kNativeMemory, jvm.memory.summary.status());
  *reply.mutable_jvm() = jvm.Describe();
  *reply.mutable_summary() = *jvm.memory.summary;
  *reply.mutable_age() =
      google::protobuf::util::TimeUtil::NanosecondsToDuration(jvm.AgeNs(jvm.memory.read_ns));
  reply.set_stale(jvm.Unavailable(kNativeMemory));
  return absl::OkStatus();
}

absl::Status GetMemory(Jvm& jvm, const v1::GetMemoryRequest& /*request*/,
                       v1::GetMemoryResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  return Newest(jvm, reply);
}

absl::Status RefreshMemory(Jvm& jvm, const v1::RefreshMemoryRequest& /*request*/,
                           v1::RefreshMemoryResponse& /*reply*/) {
  return jvm.Command(wire::v1::COMMAND_READ_NATIVE_MEMORY);
}

absl::Status CreateBaseline(Jvm& jvm, const v1::CreateBaselineRequest& request,
                            v1::CreateBaselineResponse& reply) {
  if (absl::Status status = jvm.Command(wire::v1::COMMAND_READ_NATIVE_MEMORY); !status.ok())
    return status;
  const absl::MutexLock lock(&jvm.mutex);
  if (absl::Status status = Newest(jvm, *reply.mutable_memory()); !status.ok()) return status;
  if (!reply.memory().stale().empty())
    return NoData(jvm, "current native memory data", kNativeMemory, {});
  return jvm.memory.baselines.Add(request.label(), reply.memory().summary());
}

absl::Status DiffMemory(Jvm& jvm, const v1::DiffMemoryRequest& request,
                        v1::DiffMemoryResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  if (absl::Status status = Newest(jvm, *reply.mutable_memory()); !status.ok()) return status;
  return jvm.memory.baselines.Diff(request.label(), reply.memory().summary(), reply);
}

}  // namespace

void AddMemoryCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, GetMemory);
  AddJvmCall(registry, calls, RefreshMemory);
  AddJvmCall(registry, calls, CreateBaseline);
  AddJvmCall(registry, calls, DiffMemory);
}

}  // namespace jvmtap::daemon

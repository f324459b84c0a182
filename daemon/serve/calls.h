// The API's unary calls, free of gRPC. Any thread may call.
#pragma once

#include "absl/status/status.h"
#include "daemon/jvm/registry.h"
#include "jvmtap/v1/counters.pb.h"
#include "jvmtap/v1/gc.pb.h"
#include "jvmtap/v1/jvm.pb.h"
#include "jvmtap/v1/locks.pb.h"
#include "jvmtap/v1/memory.pb.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::daemon {

// Each is one overload of Answer, for a JVM that has been found and is not locked.
#define JVMTAP_CALLS_ON_A_JVM(X) \
  X(GetStatus)                   \
  X(ResetAgent)                  \
  X(GetCounters)                 \
  X(GetSafepoints)               \
  X(GetGc)                       \
  X(SetGcDetail)                 \
  X(QueryLocks)                  \
  X(ListDeadlocks)               \
  X(ListThreads)                 \
  X(RefreshThreads)              \
  X(GetMemory)                   \
  X(RefreshMemory)               \
  X(CreateBaseline)              \
  X(DiffMemory)

#define X(Name) \
  absl::Status Answer(Jvm& jvm, const v1::Name##Request& request, v1::Name##Response& reply);
JVMTAP_CALLS_ON_A_JVM(X)
#undef X

absl::Status Answer(Registry& registry, const v1::ListJvmsRequest& request,
                    v1::ListJvmsResponse& reply);

template <typename Request, typename Reply>
absl::Status Answer(Registry& registry, const Request& request, Reply& reply) {
  const absl::StatusOr<std::shared_ptr<Jvm>> jvm = registry.Find(request.jvm());
  return jvm.ok() ? Answer(**jvm, request, reply) : jvm.status();
}

}  // namespace jvmtap::daemon

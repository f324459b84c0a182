// The calls that answer from a JVM's subjects. Each file adds its own.
#pragma once

#include "daemon/calls/calls.h"
#include "daemon/jvm/registry.h"

namespace jvmtap::daemon {

// Adds a call whose request names a JVM. `answer` gets that JVM, which is not locked.
template <typename Request, typename Reply>
void AddJvmCall(Registry& registry, Calls& calls,
                absl::Status (*answer)(Jvm&, const Request&, Reply&)) {
  calls.Add<Request, Reply>([&registry, answer](const Request& request, Reply& reply) {
    const absl::StatusOr<std::shared_ptr<Jvm>> jvm = registry.Find(request.jvm());
    return jvm.ok() ? answer(**jvm, request, reply) : jvm.status();
  });
}

void AddCounterCalls(Registry& registry, Calls& calls);
void AddGcCalls(Registry& registry, Calls& calls);
void AddStatusCalls(Registry& registry, Calls& calls);
void AddLockCalls(Registry& registry, Calls& calls);
void AddSafepointCalls(Registry& registry, Calls& calls);
void AddSeriesCall(Registry& registry, Calls& calls);
void AddThreadCalls(Registry& registry, Calls& calls);
void AddWatchCall(Calls& calls);

// All of the above, and those of memory_calls.h and event_calls.h.
void AddSubjectCalls(Registry& registry, Calls& calls);

}  // namespace jvmtap::daemon

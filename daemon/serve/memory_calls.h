// The calls of MemoryService.
#pragma once

#include "daemon/calls/calls.h"
#include "daemon/jvm/registry.h"

namespace jvmtap::daemon {

void AddBaselineCalls(Registry& registry, Calls& calls);

// All of them.
void AddMemoryCalls(Registry& registry, Calls& calls);

}  // namespace jvmtap::daemon

// The calls of EventService.
#pragma once

#include "daemon/calls/calls.h"
#include "daemon/jvm/registry.h"

namespace jvmtap::daemon {

void AddEventCalls(Registry& registry, Calls& calls);

}  // namespace jvmtap::daemon

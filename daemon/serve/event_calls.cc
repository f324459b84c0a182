#include "daemon/serve/event_calls.h"

namespace jvmtap::daemon {

void AddEventCalls(Registry& /*registry*/, Calls& /*calls*/) {}

}  // namespace jvmtap::daemon

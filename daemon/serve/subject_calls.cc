#include "daemon/serve/subject_calls.h"

#include "daemon/serve/event_calls.h"
#include "daemon/serve/memory_calls.h"

namespace jvmtap::daemon {

void AddSubjectCalls(Registry& registry, Calls& calls) {
  for (const auto add : {AddCounterCalls, AddEventCalls, AddGcCalls, AddLockCalls, AddMemoryCalls,
                         AddSafepointCalls, AddSeriesCall, AddStatusCalls, AddThreadCalls}) {
    add(registry, calls);
  }
  AddWatchCall(calls);
}

}  // namespace jvmtap::daemon

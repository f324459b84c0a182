// Diagnose and ListDiagnoses, which are answered from the other calls.
#pragma once

#include "daemon/calls/calls.h"

namespace jvmtap::daemon {

void AddDiagnoseCalls(Calls& calls);

}  // namespace jvmtap::daemon

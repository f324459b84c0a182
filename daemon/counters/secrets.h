// Masks the parts of a JVM's command line that often hold passwords.
#pragma once

#include <vector>

#include "daemon/counters/perf_data.h"

namespace jvmtap::daemon {

// Replaces application arguments, the values of -D and agent options, and JMX addresses with "***".
void MaskSecrets(std::vector<PerfCounter>& counters);

}  // namespace jvmtap::daemon

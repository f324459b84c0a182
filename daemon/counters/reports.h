// Turns text from the kernel and the JVM into counters.
#pragma once

#include <string>

#include "daemon/counters/counter_history.h"

namespace jvmtap::daemon {

// `name` is a file's base name or a diagnostic command. What is unknown or does not parse is left
// out.
void ApplyReport(const std::string& name, const std::string& text, CounterHistory& counters);

}  // namespace jvmtap::daemon

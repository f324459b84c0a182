// Decides whether a JVM may be sent SIGQUIT, which starts its attach listener. The same signal
// kills a process that does not handle it, and makes a JVM that forbids attach print all its
// threads.
#pragma once

#include <string>

#include "client/attach/target.h"

namespace jvmtap::attach {

// Empty if the signal is safe.
std::string WhyNotSignal(const Target& target);

}  // namespace jvmtap::attach

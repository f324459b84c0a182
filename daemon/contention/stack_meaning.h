// What a waiter's stack says about its wait.
#pragma once

#include <span>
#include <string>

#include "daemon/contention/wait.h"

namespace jvmtap::daemon {

// Whether this is a worker waiting for work, rather than work waiting for something.
bool IsIdleWorker(const Stack& stack);

// Whether this is a worker that waits for work at a lock, so that the wait is no contention.
bool IsIdleAtLock(const Stack& stack);

// Whether this park has a time-out.
bool IsTimedPark(const Stack& stack);

// Whether the thread with this stack, which wakes a waiter, is itself a waiter that gives up or
// passes its turn on.
bool IsFellowWaiter(const Stack& stack);

// The innermost frame in one of `packages`, or if there are none outside the JDK and the runtimes
// of other JVM languages. Failing that, the innermost that is not the waiting itself. May be null.
Interned<Frame> ApplicationFrame(const Stack& stack, std::span<const std::string> packages);

}  // namespace jvmtap::daemon

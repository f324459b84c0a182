// One JVM's event subscriptions. Not thread-safe.
#pragma once

namespace jvmtap::daemon {

class EventHub {};

}  // namespace jvmtap::daemon

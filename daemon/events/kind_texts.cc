#include "daemon/events/kind_texts.h"

namespace jvmtap::daemon {

KindTexts TextsOf(Kind kind) {
  switch (kind) {
    case Kind::kMonitorWait:
      return {"A thread was blocked at synchronized", "under 1 us a wait"};
    case Kind::kLockWait:
      return {"A thread waited for a java.util.concurrent lock", "under 1 us a wait"};
    case Kind::kOtherWait:
      return {"A thread waited for a notification, condition, latch or future",
              "under 1 us a wait"};
    case Kind::kLockOwner:
      return {"Owners of contended locks are sampled, for jvmtap locks and deadlocks",
              "rationed stops of the owner"};
    case Kind::kGcPause:
      return {"The collector paused the JVM", "about 50 us a pause"};
    case Kind::kGcDetail:
      return {"G1 logs each worker's times, for jvmtap gc", "about 0.3 ms a pause"};
    case Kind::kNativeMemory:
      return {"Native memory is read regularly, for jvmtap memory", "a reading a second"};
    case Kind::kNativeAllocation:
      return {"Native allocations are sampled, for jvmtap memory", "a check in each malloc"};
    case Kind::kHeapAllocation:
      return {"Heap allocations are sampled, for jvmtap memory", "a stack a sample"};
    case Kind::kThreadStart:
      return {"A platform thread started", "a callback a thread"};
    case Kind::kThreadEnd:
      return {"A platform thread ended", "a callback a thread"};
    case Kind::kClassLoad:
      return {"A class was loaded", "a stack a class"};
    case Kind::kClassUnload:
      return {"A class was unloaded", "a callback a class"};
    case Kind::kCompilation:
      return {"A method was compiled", "on the JVM's service thread"};
    case Kind::kResourceExhausted:
      return {"The heap, metaspace or threads ran out", "the JVM logs a line for each"};
    case Kind::kFieldRead:
      return {"A watched field was read", "HIGH: threads run interpreted"};
    case Kind::kFieldWrite:
      return {"A watched field was written", "HIGH: threads run interpreted"};
    case Kind::kMethodCall:
      return {"A watched method returned or threw", "HIGH: calls run interpreted"};
  }
  return {"", ""};
}

}  // namespace jvmtap::daemon

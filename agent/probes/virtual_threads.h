// Lets the owner sampler find virtual threads, which JVMTI cannot list. A thread enters itself
// while it waits, and, if mount events are on, while it is unmounted. The table has a fixed size:
// a waiter has a place of its own, and an unmounted thread may be displaced by another.
#pragma once

#include <jvmti.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/hotspot/monitors.h"
#include "agent/jvm/java_threads.h"
#include "agent/trace/pages.h"
#include "agent/trace/wait_table.h"

namespace jvmtap::agent {

class VirtualThreads {
 public:
  // `monitors` may be null. Throws std::runtime_error if the Java heap is full.
  VirtualThreads(jvmtiEnv* jvmti, JNIEnv* jni, const JavaThreads& threads,
                 const Monitors* monitors);

  static size_t PlaceOfWaiter(size_t slot_index) { return slot_index / WaitTable::kVirtualStride; }
  static size_t PlaceOfUnmounted(int64_t thread) { return kWaiterPlaces + thread % kWaiterPlaces; }

  // For the virtual thread itself.
  void Enter(JNIEnv* jni, size_t place, jthread thread);
  void Leave(JNIEnv* jni, size_t place, jthread thread);

  // For the sampler. Results are new local references, or null.
  jthread WithId(JNIEnv* jni, int64_t id) const;
  // The thread that locked this object before the object had a monitor, and then left its carrier.
  jthread Holding(JNIEnv* jni, uint32_t lock_hash) const;
  bool IsCarrier(JNIEnv* jni, jthread thread) const;
  jthread MountedOn(jthread carrier) const;

 private:
  static constexpr size_t kWaiterPlaces = WaitTable::kSlots / WaitTable::kVirtualStride;

  struct Place {
    std::atomic<int64_t> id;
    // Identity hashes of the innermost objects on its lock stack.
    std::array<std::atomic<uint32_t>, 4> held;
  };

  template <typename Matches>
  jthread Find(JNIEnv* jni, Matches matches) const;

  jvmtiEnv* jvmti_;
  const JavaThreads& threads_;
  const Monitors* monitors_;
  Pages<Place> places_{2 * kWaiterPlaces};
  // Null before JDK 21.
  jobjectArray objects_ = nullptr;
  jvmtiExtensionFunction get_mounted_ = nullptr;
};

}  // namespace jvmtap::agent

// Reads who holds a contended monitor, without stopping any thread. Monitors and other threads may
// be freed meanwhile, so they are read through a SafeReader, and the caller checks afterwards that
// a thread is still waiting for the monitor, which keeps it alive.
#pragma once

#include <jni.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "agent/hotspot/java_thread.h"
#include "agent/hotspot/safe_reader.h"
#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

struct MonitorState {
  // In the JVM's own terms; 0 if the monitor is free.
  uintptr_t owner;
  // The owner's Java thread id, where the monitor has it; otherwise 0.
  int64_t owner_id;
  // If the owner locked the object before it had a monitor: an address in the owner's stack, or
  // else the object, which is on the owner's lock stack.
  uintptr_t owner_stack_address;
  uintptr_t object;
  // Threads are queued and none has been woken, so a release would have to wake one.
  bool all_asleep;
};

class Monitors {
 public:
  // Throws std::runtime_error if the JVM lacks something.
  Monitors(const VmStructs& structs, const JavaThreadLayout& threads, int java_major);

  const JavaThreadLayout& threads() const { return threads_; }

  // For the calling thread.

  // The monitor that it is about to block on.
  uintptr_t Pending(JNIEnv* jni) const { return Peek<uintptr_t>(threads_.Of(jni) + pending_); }
  // The slots of its lock stack. The collector updates them, so each serves as a JVMTI reference.
  std::span<uintptr_t> LockStack(JNIEnv* jni) const;

  // For the sampler.

  // The monitor on which `thread` is in Object.wait, or 0.
  uintptr_t WaitedOn(const SafeReader& reader, uintptr_t thread) const;
  // That, or else the one that it is entering.
  uintptr_t BlockedOn(const SafeReader& reader, uintptr_t thread) const;
  std::optional<MonitorState> Read(const SafeReader& reader, uintptr_t monitor) const;
  // Whether `thread`, or a virtual thread mounted on it, is the owner.
  bool RunsOwner(const SafeReader& reader, uintptr_t thread, const MonitorState& state) const;

 private:
  static constexpr size_t kLockStackSlots = 8;

  size_t LockStackDepth(uint32_t top) const;

  JavaThreadLayout threads_;
  uintptr_t pending_, waiting_, stack_base_, stack_size_;
  uintptr_t object_, owner_, successor_;
  std::optional<uintptr_t> thread_owner_id_, stack_locker_;
  uintptr_t lock_stack_top_ = 0, lock_stack_slots_ = 0;
};

}  // namespace jvmtap::agent

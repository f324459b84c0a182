#include "agent/hotspot/monitors.h"

#include <algorithm>
#include <stdexcept>

namespace jvmtap::agent {
namespace {

constexpr uintptr_t kWord = sizeof(uintptr_t);
constexpr uintptr_t kAnonymousOwner = 1;
// Java thread ids begin above the special owner values.
constexpr uintptr_t kFirstThreadId = 3;

using MonitorWords = std::array<uintptr_t, 25>;

// ZGC keeps an address in a handle shifted left over colour bits, and on a lock stack bare.
bool SameObject(uintptr_t in_handle, uintptr_t bare) {
  constexpr std::array kShifts = {0, 13, 14, 15, 16};
  return std::ranges::any_of(kShifts, [&](int shift) { return in_handle >> shift == bare; });
}

}  // namespace

Monitors::Monitors(const VmStructs& structs, const JavaThreadLayout& threads, int java_major)
    : threads_(threads),
      pending_(structs.Require({"JavaThread", "Thread"}, "_current_pending_monitor")),
      waiting_(structs.Require({"JavaThread", "Thread"}, "_current_waiting_monitor")),
      stack_base_(structs.Require({"JavaThread", "Thread"}, "_stack_base")),
      stack_size_(structs.Require({"JavaThread", "Thread"}, "_stack_size")),
      object_(structs.Require({"ObjectMonitor"}, "_object")),
      owner_(structs.Require({"ObjectMonitor"}, "_owner")),
      // Not in the tables. It follows the two words of the queue, which follow the recursion count.
      successor_(structs.Require({"ObjectMonitor"}, "_recursions") +
                 (java_major == 8 ? 4 : 3) * kWord),
      thread_owner_id_(structs.Find({"JavaThread"}, "_monitor_owner_id")),
      stack_locker_(structs.Find({"ObjectMonitor"}, "_stack_locker")) {
  if (const auto lock_stack = structs.Find({"JavaThread"}, "_lock_stack")) {
    lock_stack_top_ = *lock_stack + structs.Require({"LockStack"}, "_top");
    lock_stack_slots_ = *lock_stack + structs.Require({"LockStack"}, "_base[0]");
  }
  if (std::max({object_, owner_, successor_, stack_locker_.value_or(0)}) >= sizeof(MonitorWords)) {
    throw std::runtime_error("this JVM's monitors are larger than expected");
  }
}

// The top is kept as an offset in the thread.
size_t Monitors::LockStackDepth(uint32_t top) const {
  const size_t depth = (top - lock_stack_slots_) / kWord;
  return depth <= kLockStackSlots ? depth : 0;
}

std::span<uintptr_t> Monitors::LockStack(JNIEnv* jni) const {
  if (lock_stack_top_ == 0) return {};
  const uintptr_t thread = threads_.Of(jni);
  return {reinterpret_cast<uintptr_t*>(thread + lock_stack_slots_),
          LockStackDepth(Peek<uint32_t>(thread + lock_stack_top_))};
}

uintptr_t Monitors::WaitedOn(const SafeReader& reader, uintptr_t thread) const {
  return reader.Read<uintptr_t>(thread + waiting_).value_or(0);
}

uintptr_t Monitors::BlockedOn(const SafeReader& reader, uintptr_t thread) const {
  const uintptr_t monitor = WaitedOn(reader, thread);
  return monitor != 0 ? monitor : reader.Read<uintptr_t>(thread + pending_).value_or(0);
}

std::optional<MonitorState> Monitors::Read(const SafeReader& reader, uintptr_t monitor) const {
  const std::optional<MonitorWords> words = reader.Read<MonitorWords>(monitor);
  if (!words) return std::nullopt;
  const auto at = [&](uintptr_t offset) { return (*words)[offset / kWord]; };
  MonitorState state{};
  state.owner = at(owner_);
  state.all_asleep =
      at(successor_) == 0 && (at(successor_ - kWord) | at(successor_ - 2 * kWord)) != 0;
  if (state.owner == kAnonymousOwner) {
    state.owner_stack_address = stack_locker_ ? at(*stack_locker_) : 0;
    if (state.owner_stack_address == 0)
      state.object = reader.Read<uintptr_t>(at(object_)).value_or(0);
  } else if (state.owner >= kFirstThreadId && thread_owner_id_) {
    state.owner_id = static_cast<int64_t>(state.owner);
  } else if (state.owner >= kFirstThreadId) {
    state.owner_stack_address = state.owner;
  }
  return state;
}

bool Monitors::RunsOwner(const SafeReader& reader, uintptr_t thread,
                         const MonitorState& state) const {
  if (state.owner_id != 0 && thread_owner_id_)
    return reader.Read<int64_t>(thread + *thread_owner_id_) == state.owner_id;
  if (state.owner_stack_address != 0) {
    const uintptr_t base = reader.Read<uintptr_t>(thread + stack_base_).value_or(0);
    return base > state.owner_stack_address &&
           base - state.owner_stack_address <=
               reader.Read<size_t>(thread + stack_size_).value_or(0);
  }
  if (state.object == 0 || lock_stack_top_ == 0) return false;
  const size_t depth = LockStackDepth(reader.Read<uint32_t>(thread + lock_stack_top_).value_or(0));
  if (depth == 0) return false;
  const auto slots =
      reader.Read<std::array<uintptr_t, kLockStackSlots>>(thread + lock_stack_slots_);
  return slots && std::ranges::any_of(std::span(*slots).first(depth), [&](uintptr_t locked) {
           return SameObject(state.object, locked);
         });
}

}  // namespace jvmtap::agent

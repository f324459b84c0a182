// Where threads keep the wait that they are in and the buffer that they write to.
//
// A thread claims a slot for the length of one wait and finds the same slot next time, unless the
// table is so crowded that another thread has taken it over. Slots are found by Java thread id, not
// through thread-local storage, because a virtual thread can end its wait on another carrier. So
// threads that never wait cost nothing, and nothing needs doing when a thread ends.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "agent/trace/buffer_pool.h"
#include "agent/trace/pages.h"
#include "agent/trace/seqlock.h"
#include "agent/trace/statistics.h"

namespace jvmtap::agent {

// As wide as its place in OpenWait, which is copied as whole words.
enum class Waiting : uint32_t {  // NOLINT(performance-enum-size)
  kMonitor,
  kLock,
  // In Object.wait, which becomes an event only if it ends up long.
  kNotification,
};

// A wait in progress, with what the owner sampler needs to follow it.
struct OpenWait {
  WaitEvent event;
  Waiting what;
  // The CPU clock of the OS thread that is blocked, or 0 if there is none.
  clockid_t cpu_clock;
  // The JVM's record of the monitor, or 0.
  uintptr_t address;
};

struct alignas(8) LockId {
  uint32_t lock_class;
  uint32_t lock_hash;
};

struct alignas(64) WaitSlot {
  // The thread id, shifted left over WaitTable's flags.
  std::atomic<uint64_t> state;
  // Whoever exchanges a buffer out of here owns it.
  std::atomic<EventBuffer*> buffer;
  // Published while the thread waits.
  Seqlock<OpenWait> wait;
  std::atomic<int64_t> last_used_ns;
  // Of the latest Object.wait. The JVM reports its end before the thread has the monitor back.
  std::atomic<LockId> object_wait;

  // The rest is what the claimant remembers between its waits.
  struct Memory {
    int64_t named_at_ns;
    uint32_t name_generation;
    uint32_t acquisition;
    uint8_t name_kind;
    bool is_virtual;
    bool buffer_has_room;
  } memory;
};

static_assert(sizeof(WaitSlot) == 128);

class WaitTable {
 public:
  static constexpr size_t kSlots = 16384;
  // Virtual threads get only slots whose index is a multiple of this.
  static constexpr size_t kVirtualStride = 4;

  WaitTable(BufferPool& pool, Statistics& statistics);

  // The following are for the waiting thread.

  // Claims the slot that `thread` used last, or returns null.
  WaitSlot* Reclaim(int64_t thread);
  // Takes over a slot and clears its memory, or returns null if all that it may use are claimed.
  // Virtual threads may use only a quarter, so that they cannot crowd out platform threads.
  WaitSlot* ClaimNew(int64_t thread, bool is_virtual);
  // The slot that `thread` has claimed, or null.
  WaitSlot* Claimed(int64_t thread);
  // Publishes the wait, and does now whatever End would otherwise do while holding the lock.
  void Begin(WaitSlot& slot, const OpenWait& wait);
  // Records the wait, or counts it as dropped, and gives up the claim.
  void End(WaitSlot& slot, int64_t now_ns);
  // Gives up the claim without recording anything.
  void Cancel(WaitSlot& slot, int64_t now_ns);

  // For any thread.

  // The wait that `thread` is in, if any.
  std::optional<OpenWait> WaitOf(int64_t thread);
  // Differs for each wait and park of `thread`.
  uint32_t VersionOf(int64_t thread);
  // What `thread` last called Object.wait on; zeros if that is not known.
  LockId ObjectWaitOf(int64_t thread);
  size_t IndexOf(const WaitSlot& slot) const { return slots_.IndexOf(&slot); }

  // The following are for agent threads.

  // Calls `visit(slot, version, wait)` for each wait in progress.
  template <typename Visit>
  void ForEachOpenWait(Visit visit) {
    ForEachActive([&](WaitSlot& slot) {
      const uint32_t version = slot.wait.version();
      if (const auto wait = slot.wait.Read(version)) visit(slot, version, *wait);
    });
  }

  // Takes the part-filled buffers away from their threads and appends them to `buffers`.
  void ReclaimBuffers(std::vector<EventBuffer*>& buffers);

  size_t touched_bytes() const {
    return used_slots_.load(std::memory_order_relaxed) * sizeof(WaitSlot);
  }

 private:
  static constexpr size_t kWindow = 32;
  static constexpr uint64_t kClaimed = 1;
  static constexpr int kFlagBits = 1;

  static uint64_t IdleState(int64_t thread) { return static_cast<uint64_t>(thread) << kFlagBits; }

  // The `step`th place where `thread` may be. Consecutive ids stay close, to touch few pages.
  WaitSlot& Place(int64_t thread, size_t step) {
    return slots_[(static_cast<size_t>(thread) + step * step * 4 + step) % kSlots];
  }
  WaitSlot* Find(int64_t thread);
  void Release(WaitSlot& slot, int64_t now_ns);
  void MarkActive(WaitSlot& slot);
  EventBuffer* WithRoom(EventBuffer* buffer);

  template <typename Visit>
  void ForEachActive(Visit visit) {
    for (size_t word = 0; word < active_.size(); ++word) {
      for (uint64_t bits = active_[word].load(); bits != 0; bits &= bits - 1) {
        visit(slots_[word * 64 + std::countr_zero(bits)]);
      }
    }
  }

  BufferPool& pool_;
  Statistics& statistics_;
  Pages<WaitSlot> slots_{kSlots};
  // A bit for each slot that is claimed or has a buffer, so that scans skip the others.
  std::array<std::atomic<uint64_t>, kSlots / 64> active_{};
  std::atomic<size_t> used_slots_{0};
};

}  // namespace jvmtap::agent

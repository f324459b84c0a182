#include "agent/trace/wait_table.h"

#include "agent/trace/clock.h"

namespace jvmtap::agent {

WaitTable::WaitTable(BufferPool& pool, Statistics& statistics)
    : pool_(pool), statistics_(statistics) {}

WaitSlot* WaitTable::Find(int64_t thread) {
  for (size_t step = 0; step < kWindow; ++step) {
    WaitSlot& slot = Place(thread, step);
    const uint64_t state = slot.state.load(std::memory_order_acquire);
    if (state >> kFlagBits == static_cast<uint64_t>(thread)) return &slot;
  }
  return nullptr;
}

WaitSlot* WaitTable::Reclaim(int64_t thread) {
  WaitSlot* slot = Find(thread);
  uint64_t idle = IdleState(thread);
  if (slot == nullptr || !slot->state.compare_exchange_strong(idle, idle | kClaimed))
    return nullptr;
  return slot;
}

WaitSlot* WaitTable::Claimed(int64_t thread) {
  WaitSlot* slot = Find(thread);
  if (slot == nullptr) return nullptr;
  const uint64_t state = slot->state.load(std::memory_order_acquire);
  return state == (IdleState(thread) | kClaimed) ? slot : nullptr;
}

WaitSlot* WaitTable::ClaimNew(int64_t thread, bool is_virtual) {
  // A retry means that another thread has made progress; a few are enough.
  for (int attempt = 0; attempt < 4; ++attempt) {
    WaitSlot* oldest = nullptr;
    uint64_t oldest_state = 0;
    int64_t oldest_ns = INT64_MAX;
    for (size_t step = 0; step < kWindow && oldest_ns != 0; ++step) {
      WaitSlot& slot = Place(thread, step);
      if (is_virtual && slots_.IndexOf(&slot) % kVirtualStride != 0) continue;
      const uint64_t state = slot.state.load(std::memory_order_relaxed);
      const int64_t used_ns = slot.last_used_ns.load(std::memory_order_relaxed);
      if ((state & kClaimed) != 0 || used_ns >= oldest_ns) continue;
      oldest = &slot;
      oldest_state = state;
      oldest_ns = used_ns;
    }
    if (oldest == nullptr) return nullptr;
    if (oldest->state.compare_exchange_strong(oldest_state, IdleState(thread) | kClaimed)) {
      if (oldest_state == 0) used_slots_.fetch_add(1, std::memory_order_relaxed);
      oldest->object_wait.store({}, std::memory_order_relaxed);
      oldest->memory = {};
      oldest->memory.is_virtual = is_virtual;
      return oldest;
    }
  }
  return nullptr;
}

void WaitTable::MarkActive(WaitSlot& slot) {
  const size_t index = slots_.IndexOf(&slot);
  const uint64_t bit = uint64_t{1} << (index % 64);
  if ((active_[index / 64].load() & bit) == 0) active_[index / 64].fetch_or(bit);
}

EventBuffer* WaitTable::WithRoom(EventBuffer* buffer) {
  if (buffer != nullptr && buffer->count < EventBuffer::kCapacity) return buffer;
  if (buffer != nullptr) pool_.Submit(buffer);
  return pool_.Take();
}

void WaitTable::Begin(WaitSlot& slot, const OpenWait& wait) {
  MarkActive(slot);
  if (wait.what != Waiting::kNotification &&
      (!slot.memory.buffer_has_room || slot.buffer.load(std::memory_order_relaxed) == nullptr)) {
    EventBuffer* buffer = WithRoom(slot.buffer.exchange(nullptr, std::memory_order_acquire));
    slot.buffer.store(buffer, std::memory_order_release);
  }
  slot.wait.Publish(wait);
}

void WaitTable::End(WaitSlot& slot, int64_t now_ns) {
  // Withdrawn first, so that a scan never finds a wait open whose end has been sent.
  slot.wait.Withdraw();
  if (EventBuffer* buffer = WithRoom(slot.buffer.exchange(nullptr, std::memory_order_acquire))) {
    WaitEvent& event = buffer->events[buffer->count++];
    event = slot.wait.Last().event;
    // The clock may have been set meanwhile.
    event.duration_ns = std::max<int64_t>(0, now_ns - event.start_ns);
    slot.memory.buffer_has_room = buffer->count < EventBuffer::kCapacity;
    slot.buffer.store(buffer, std::memory_order_release);
  } else {
    statistics_.Add(Statistic::kDroppedNoBuffer);
  }
  Release(slot, now_ns);
}

void WaitTable::Cancel(WaitSlot& slot, int64_t now_ns) {
  slot.wait.Withdraw();
  Release(slot, now_ns);
}

void WaitTable::Release(WaitSlot& slot, int64_t now_ns) {
  slot.last_used_ns.store(now_ns, std::memory_order_relaxed);
  slot.state.store(slot.state.load(std::memory_order_relaxed) & ~kClaimed,
                   std::memory_order_release);
}

std::optional<OpenWait> WaitTable::WaitOf(int64_t thread) {
  const WaitSlot* slot = Find(thread);
  const std::optional<OpenWait> wait =
      slot != nullptr ? slot->wait.Read(slot->wait.version()) : std::nullopt;
  return wait && wait->event.thread == thread ? wait : std::nullopt;
}

uint32_t WaitTable::VersionOf(int64_t thread) {
  const WaitSlot* slot = Find(thread);
  return slot != nullptr ? slot->wait.version() : 0;
}

LockId WaitTable::ObjectWaitOf(int64_t thread) {
  const WaitSlot* slot = Find(thread);
  return slot != nullptr ? slot->object_wait.load(std::memory_order_acquire) : LockId{};
}

void WaitTable::ReclaimBuffers(std::vector<EventBuffer*>& buffers) {
  const int64_t start_ns = NowNs();
  ForEachActive([&](WaitSlot& slot) {
    if (EventBuffer* buffer = slot.buffer.exchange(nullptr, std::memory_order_acquire)) {
      statistics_.Add(Statistic::kBuffersReclaimed);
      statistics_.Add(Statistic::kReclaimedBytes, buffer->count * sizeof(WaitEvent));
      buffers.push_back(buffer);
    }
    const auto idle = [&] {
      return (slot.state.load() & kClaimed) == 0 && slot.buffer.load() == nullptr;
    };
    if (!idle()) return;
    const size_t index = slots_.IndexOf(&slot);
    active_[index / 64].fetch_and(~(uint64_t{1} << (index % 64)));
    // A thread that claimed the slot just now may have seen the bit still set.
    if (!idle()) MarkActive(slot);
  });
  statistics_.Add(Statistic::kReclaimNs, NowNs() - start_ns);
}

}  // namespace jvmtap::agent

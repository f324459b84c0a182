#include "agent/trace/buffer_pool.h"

namespace jvmtap::agent {
namespace {

constexpr uint64_t kRingsPerPool = 16;

uint64_t WithTop(uint64_t queue, uint32_t top) { return (((queue >> 32) + 1) << 32) | top; }

}  // namespace

BufferPool::BufferPool(size_t bytes, Doorbell& sender, Statistics& statistics)
    : buffers_(bytes / sizeof(EventBuffer)), sender_(sender), statistics_(statistics) {}

EventBuffer* BufferPool::Take() {
  EventBuffer* buffer = PopFree();
  if (buffer == nullptr) buffer = Allocate();
  if (buffer == nullptr) return nullptr;
  buffer->serial = serial_.fetch_add(1, std::memory_order_relaxed) + 1;
  buffer->count = 0;
  statistics_.Add(Statistic::kBuffersTaken);
  const uint64_t in_use = in_use_.fetch_add(1, std::memory_order_relaxed) + 1;
  uint64_t peak = peak_.load(std::memory_order_relaxed);
  while (peak < in_use && !peak_.compare_exchange_weak(peak, in_use, std::memory_order_relaxed)) {
  }
  if (buffer->serial % (buffers_.size() / kRingsPerPool + 1) == 0) sender_.Ring();
  return buffer;
}

void BufferPool::Submit(EventBuffer* buffer) {
  statistics_.Add(Statistic::kBuffersSubmitted);
  statistics_.Add(Statistic::kSubmittedBytes, buffer->count * sizeof(WaitEvent));
  Push(flush_, buffer);
}

void BufferPool::Collect(std::vector<EventBuffer*>& buffers) {
  auto top = static_cast<uint32_t>(flush_.exchange(0, std::memory_order_acquire));
  for (; top != 0; top = buffers.back()->next.load(std::memory_order_relaxed)) {
    buffers.push_back(&buffers_[top - 1]);
  }
}

void BufferPool::Return(EventBuffer* buffer) {
  statistics_.Add(Statistic::kBuffersReturned);
  in_use_.fetch_sub(1, std::memory_order_relaxed);
  Push(free_, buffer);
}

void BufferPool::Push(Queue& queue, EventBuffer* buffer) {
  const auto top = static_cast<uint32_t>(buffers_.IndexOf(buffer) + 1);
  uint64_t old = queue.load(std::memory_order_relaxed);
  do {
    buffer->next.store(static_cast<uint32_t>(old), std::memory_order_relaxed);
  } while (!queue.compare_exchange_weak(old, WithTop(old, top), std::memory_order_release,
                                        std::memory_order_relaxed));
}

EventBuffer* BufferPool::PopFree() {
  uint64_t old = free_.load(std::memory_order_acquire);
  while (const auto top = static_cast<uint32_t>(old)) {
    EventBuffer* buffer = &buffers_[top - 1];
    const uint64_t rest = WithTop(old, buffer->next.load(std::memory_order_relaxed));
    if (free_.compare_exchange_weak(old, rest, std::memory_order_acquire)) return buffer;
  }
  return nullptr;
}

EventBuffer* BufferPool::Allocate() {
  uint32_t index = allocated_.load(std::memory_order_relaxed);
  while (index < buffers_.size()) {
    if (allocated_.compare_exchange_weak(index, index + 1, std::memory_order_relaxed)) {
      return &buffers_[index];
    }
  }
  return nullptr;
}

}  // namespace jvmtap::agent

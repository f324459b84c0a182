// A fixed number of event buffers, with a free queue and a flush queue. Any thread may take and
// submit without blocking; only the sender collects and returns.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "agent/trace/doorbell.h"
#include "agent/trace/pages.h"
#include "agent/trace/statistics.h"

namespace jvmtap::agent {

// One wait so far. The ids are the Dictionary's.
struct WaitEvent {
  int64_t start_ns;
  int64_t duration_ns;
  int64_t thread;
  uint32_t thread_name;
  uint32_t stack;
  uint32_t lock_class;
  uint32_t lock_hash;
};

// Small, so that thousands of threads can each have one.
struct alignas(64) EventBuffer {
  static constexpr uint32_t kCapacity = 25;

  uint64_t serial;  // Rises with each Take, which orders one thread's buffers.
  std::atomic<uint32_t> next;
  uint32_t count;
  WaitEvent events[kCapacity];
};

class BufferPool {
 public:
  // `sender` is rung whenever a small part of the pool has been taken.
  BufferPool(size_t bytes, Doorbell& sender, Statistics& statistics);

  // An empty buffer, or null if all are in use.
  EventBuffer* Take();
  void Submit(EventBuffer* buffer);

  // Appends all that has been submitted to `buffers`.
  void Collect(std::vector<EventBuffer*>& buffers);
  void Return(EventBuffer* buffer);

  size_t capacity() const { return buffers_.size(); }
  uint64_t allocated() const { return allocated_.load(std::memory_order_relaxed); }
  uint64_t in_use() const { return in_use_.load(std::memory_order_relaxed); }
  uint64_t peak() const { return peak_.load(std::memory_order_relaxed); }
  void ResetPeak() { peak_.store(in_use(), std::memory_order_relaxed); }

 private:
  // A queue is a stack, which keeps the same few buffers in cache. Its low half is the top buffer's
  // index plus one; its high half counts changes, so that a stale pop fails.
  using Queue = std::atomic<uint64_t>;

  void Push(Queue& queue, EventBuffer* buffer);
  EventBuffer* PopFree();
  EventBuffer* Allocate();

  Pages<EventBuffer> buffers_;
  Doorbell& sender_;
  Statistics& statistics_;
  Queue free_{0};
  Queue flush_{0};
  std::atomic<uint64_t> serial_{0};
  std::atomic<uint32_t> allocated_{0};
  std::atomic<uint64_t> in_use_{0};
  std::atomic<uint64_t> peak_{0};
};

}  // namespace jvmtap::agent

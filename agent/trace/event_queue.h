// Events that are sent singly rather than summed. Any thread may add without blocking or
// allocating, and only the sender takes. What finds no room is counted.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "agent/trace/doorbell.h"
#include "agent/trace/pages.h"
#include "proto/event_kinds.h"

namespace jvmtap::agent {

// The ids are the Dictionary's, and their meaning is the wire message's.
struct SingleEvent {
  Kind kind;
  // From Admit.
  uint32_t weight;
  int64_t start_ns;
  int64_t duration_ns = 0;
  int64_t thread = 0;
  uint32_t thread_name = 0;
  uint32_t stack = 0;
  uint32_t subject = 0;
  uint32_t member = 0;
  uint32_t value = 0;
};

class EventQueue {
 public:
  static constexpr size_t kCapacity = 8192;

  explicit EventQueue(Doorbell& sender) : sender_(sender) {}

  // With `one_in` 0, no event of the kind is admitted.
  void Configure(Kind kind, int64_t threshold_ns, uint32_t one_in);

  // To be asked before any work is spent on an event: how many it stands for, or 0 to leave it out.
  uint32_t Admit(Kind kind, int64_t duration_ns = INT64_MAX);
  void Add(const SingleEvent& event);
  void CountLost(Kind kind, uint32_t weight) { gates_[IndexOf(kind)].lost += weight; }

  std::optional<SingleEvent> Take();
  // Since the last call.
  uint64_t TakeLost(Kind kind) { return gates_[IndexOf(kind)].lost.exchange(0); }

 private:
  struct Gate {
    std::atomic<int64_t> threshold_ns;
    std::atomic<uint32_t> one_in;
    std::atomic<uint64_t> seen;
    std::atomic<uint64_t> lost;
  };
  struct Cell {
    // The event's position plus one, once it is complete.
    std::atomic<uint64_t> filled;
    SingleEvent event;
  };

  bool Full(uint64_t added) const { return added >= taken_.load() + kCapacity; }

  Doorbell& sender_;
  std::array<Gate, kKindCount> gates_{};
  Pages<Cell> cells_{kCapacity};
  std::atomic<uint64_t> added_{0};
  std::atomic<uint64_t> taken_{0};
};

}  // namespace jvmtap::agent

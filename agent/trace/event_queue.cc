#include "agent/trace/event_queue.h"

namespace jvmtap::agent {

void EventQueue::Configure(Kind kind, int64_t threshold_ns, uint32_t one_in) {
  Gate& gate = gates_[IndexOf(kind)];
  gate.threshold_ns = Has(kTimedKinds, kind) ? threshold_ns : 0;
  if (gate.one_in.exchange(one_in) != one_in) gate.seen = 0;
}

uint32_t EventQueue::Admit(Kind kind, int64_t duration_ns) {
  Gate& gate = gates_[IndexOf(kind)];
  const uint32_t one_in = gate.one_in;
  if (one_in == 0 || duration_ns < gate.threshold_ns) return 0;
  if (one_in > 1 && ++gate.seen % one_in != 0) return 0;
  if (!Full(added_)) return one_in;
  CountLost(kind, one_in);
  return 0;
}

void EventQueue::Add(const SingleEvent& event) {
  uint64_t position = added_;
  do {
    if (Full(position)) return CountLost(event.kind, event.weight);
  } while (!added_.compare_exchange_weak(position, position + 1));
  Cell& cell = cells_[position % kCapacity];
  cell.event = event;
  cell.filled = position + 1;
  if ((position + 1) % (kCapacity / 16) == 0) sender_.Ring();
}

std::optional<SingleEvent> EventQueue::Take() {
  const uint64_t position = taken_;
  const Cell& cell = cells_[position % kCapacity];
  if (position == added_ || cell.filled != position + 1) return std::nullopt;
  const SingleEvent event = cell.event;
  taken_ = position + 1;
  return event;
}

}  // namespace jvmtap::agent

#include "daemon/gc/pause_queue.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxQueued = 256;

}  // namespace

void PauseQueue::AddPause(int64_t end_ns, v1::GcPause pause, bool lacks_ages, GcHistory& history) {
  held_.push_back({end_ns, std::move(pause), lacks_ages});
  Release(held_.size() > kMaxQueued, history);
}

void PauseQueue::AddTable(int64_t time_ns, std::vector<int64_t> bytes, GcHistory& history) {
  if (tables_.size() == kMaxQueued) tables_.pop_front();
  tables_.push_back({time_ns, std::move(bytes)});
  Release(false, history);
}

void PauseQueue::Release(bool all, GcHistory& history) {
  for (; !held_.empty(); held_.pop_front()) {
    auto& [end_ns, pause, lacks_ages] = held_.front();
    while (!tables_.empty() && tables_.front().time_ns < end_ns) tables_.pop_front();
    if (lacks_ages && tables_.empty() && !all) return;
    if (lacks_ages && tables_.empty()) {
      // With a threshold, it would count as a table in which nothing survived.
      pause.mutable_evacuation()->clear_tenuring_threshold();
    } else if (lacks_ages) {
      for (int number = 1; const int64_t bytes : tables_.front().bytes) {
        if (bytes > 0) {
          v1::Age& age = *pause.mutable_evacuation()->add_ages();
          age.set_age(number);
          age.set_bytes(bytes);
        }
        ++number;
      }
    }
    history.AddPause(end_ns, std::move(pause));
  }
}

}  // namespace jvmtap::daemon

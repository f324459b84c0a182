#include "daemon/gc/pause_queue.h"

#include <utility>

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxQueued = 256;
constexpr int64_t kMostRegions = int64_t{1} << 32;

void AddAges(const PauseSummary& summary, v1::Evacuation& evacuation) {
  evacuation.set_tenuring_threshold(summary.tenuring_threshold);
  for (int number = 1; const int64_t bytes : summary.bytes) {
    if (bytes > 0) {
      v1::Age& age = *evacuation.add_ages();
      age.set_age(number);
      age.set_bytes(bytes);
    }
    ++number;
  }
}

}  // namespace

void PauseQueue::AddPause(int64_t end_ns, v1::GcPause pause, bool lacks_summary,
                          GcHistory& history) {
  held_.push_back({end_ns, std::move(pause), lacks_summary});
  Release(held_.size() > kMaxQueued, history);
}

void PauseQueue::AddSummary(PauseSummary summary, GcHistory& history) {
  if (summaries_.size() == kMaxQueued) DropSummary();
  summaries_.push_back(std::move(summary));
  Release(false, history);
}

void PauseQueue::DropSummary() {
  humongous_regions_ =
      std::min(kMostRegions, humongous_regions_ + summaries_.front().humongous_regions);
  summaries_.pop_front();
}

void PauseQueue::Release(bool all, GcHistory& history) {
  for (; !held_.empty(); held_.pop_front()) {
    auto& [end_ns, pause, lacks_summary] = held_.front();
    while (!summaries_.empty() && summaries_.front().time_ns < end_ns) DropSummary();
    if (lacks_summary && summaries_.empty() && !all) return;
    if (lacks_summary && !summaries_.empty()) {
      AddAges(summaries_.front(), *pause.mutable_evacuation());
      // It stays, so that one missing summary does not shift all later ones.
      pause.mutable_evacuation()->set_humongous_regions_allocated(
          std::exchange(humongous_regions_, 0) +
          std::exchange(summaries_.front().humongous_regions, 0));
    }
    history.AddPause(end_ns, std::move(pause));
  }
}

}  // namespace jvmtap::daemon

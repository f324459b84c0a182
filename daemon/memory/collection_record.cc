#include "daemon/memory/collection_record.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace jvmtap::daemon {
namespace {

// No object stays young for longer.
constexpr size_t kLastYoungAge = 15;

}  // namespace

void CollectionRecord::Add(int64_t start_ns, const v1::GcPause& pause) {
  const auto is = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(
        words, [&](const char* word) { return absl::StrContains(pause.kind(), word); });
  };
  const int64_t end_ns = start_ns + pause.duration_ns();
  if (is({"Young"}) && !is({"Mark End", "Relocate"})) {
    young_ns_.push_front(start_ns);
    young_ns_.resize(std::min(young_ns_.size(), kLastYoungAge + 1));
    const int threshold = pause.evacuation().tenuring_threshold();
    const size_t age = threshold > 0 ? std::min<size_t>(threshold, kLastYoungAge) : kLastYoungAge;
    if (age < young_ns_.size()) Keep({young_ns_[age], end_ns}, promotions_);
  }
  // ZGC's young cycles have pauses of the same names as its old ones.
  const bool is_minor = is({"Young Mark"}) && !is({"Major"});
  if (is({"Concurrent Start", "Initial Mark", "Init Mark", "Mark Start", "Full"}) && !is_minor)
    marking_since_ns_ = start_ns;
  if (is({"Remark", "Final Mark", "Mark End", "Full"}) && !is_minor && marking_since_ns_) {
    Keep({*marking_since_ns_, end_ns}, markings_);
    marking_since_ns_.reset();
  }
  if (is({"Full"})) Keep({start_ns, end_ns}, promotions_);
}

void CollectionRecord::Keep(Interval stretch, Stretches& stretches) {
  stretches.push_front(stretch);
  stretches.resize(std::min<size_t>(stretches.size(), 64));
}

int64_t CollectionRecord::Before(const Stretches& stretches, int64_t checked_ns) {
  int64_t before_ns = 0;
  for (const Interval& stretch : stretches) {
    if (stretch.until_ns <= checked_ns) before_ns = std::max(before_ns, stretch.since_ns);
  }
  return before_ns;
}

}  // namespace jvmtap::daemon

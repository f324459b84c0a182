// One JVM's collections: their sums, and single pauses as far as history is fine. Not thread-safe.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "daemon/gc/evacuation_sum.h"
#include "daemon/series/timeline.h"
#include "jvmtap/v1/gc.pb.h"
#include "proto/tally.h"

namespace jvmtap::daemon {

struct GcSums {
  using KindAndCause = std::pair<std::string, std::string>;

  void Absorb(GcSums&& other);
  int64_t last_end_ns() const { return pauses.empty() ? 0 : pauses.back().end_ns(); }

  std::map<KindAndCause, Tally> groups;
  Tally stalls;
  EvacuationSum evacuation;
  int64_t allocated_bytes = 0;
  int64_t allocating_ns = 0;
  // Oldest first. Once merged: the longest, and the last.
  std::vector<store::v1::Pause> pauses;
};

class GcHistory final : public Timeline<GcSums> {
 public:
  // Since the JVM started, as far as a daemon saw it.
  struct Totals {
    int64_t pauses = 0;
    int64_t pause_ns = 0;
  };

  explicit GcHistory(int64_t start_ns) : Timeline(start_ns, 512) {}

  // `pause` needs no start time and no survival rates. With `ages_lag`, its age table is that of
  // the pause before, and counts only towards the sums.
  void AddPause(int64_t end_ns, v1::GcPause pause, bool ages_lag = false);
  // What a concurrent cycle did to the heap, which is shown on its latest pause.
  void AddCycle(int64_t id, Interval time, int64_t before_bytes, int64_t after_bytes);
  // A thread had to wait for a concurrent collector to free memory.
  void AddStall(int64_t end_ns, int64_t duration_ns) { At(end_ns).stalls.Add(duration_ns); }
  // Some collections were missed, so nothing can be derived from the last one.
  void AddGap();

  const Totals& totals() const { return totals_; }
  // Of the latest young collection.
  const v1::Evacuation& last_young() const { return last_young_; }

  // Fills in the sums, and returns what they cover.
  Interval Describe(Interval range, v1::GetGcResponse& reply) const;
  // The newest, first. Wall time is monotonic time plus `wall_offset_ns`.
  std::vector<v1::GcPause> Pauses(Interval range, size_t limit, int64_t wall_offset_ns) const;
  // The same among the latest 256, for which it reads nothing from the archive.
  std::vector<v1::GcPause> Pauses(Interval range, int64_t wall_offset_ns) const;

  Row State() override;
  void Restore(const Row& state) override;

 private:
  struct HeapAt {
    int64_t time_ns;
    int64_t bytes;
  };

  Row Encode(const GcSums& sums) override;
  GcSums Decode(const Row& row) const override;
  void AddHeap(Interval time, int64_t before_bytes, int64_t after_bytes);
  EvacuationSum::Cohorts ExpectedIn(const v1::Evacuation& evacuation) const;

  Totals totals_;
  // With their collections' ids.
  std::deque<std::pair<int64_t, store::v1::Pause>> recent_;
  std::set<GcSums::KindAndCause> names_;
  std::optional<HeapAt> after_last_;
  v1::Evacuation last_young_;
};

}  // namespace jvmtap::daemon

// One JVM's collections: sums over its whole life, and its latest pauses singly. Not thread-safe.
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

class GcHistory {
 public:
  explicit GcHistory(int64_t start_ns);

  void Advance(int64_t now_ns) { timeline_.Advance(now_ns); }

  // `pause` needs no start time and no survival rates. With `ages_lag`, its age table is that of
  // the pause before, and counts only towards the sums.
  void AddPause(int64_t end_ns, v1::GcPause pause, bool ages_lag = false);
  // What a concurrent cycle did to the heap, which is shown on its latest pause.
  void AddCycle(int64_t id, Interval time, int64_t before_bytes, int64_t after_bytes);
  // Some collections were missed, so nothing can be derived from the last one.
  void AddGap();

  bool empty() const { return latest_.empty(); }
  // Fills in the sums, and returns what they cover.
  Interval Describe(Interval range, v1::GetGcResponse& reply) const;
  // Newest first. Wall time is monotonic time plus `wall_offset_ns`.
  std::vector<v1::GcPause> Pauses(Interval range, int64_t wall_offset_ns) const;

 private:
  using KindAndCause = std::pair<std::string, std::string>;

  struct Sums {
    void Absorb(const Sums& newer);

    std::map<KindAndCause, Tally> groups;
    EvacuationSum evacuation;
    int64_t allocated_bytes = 0;
    int64_t allocating_ns = 0;
  };
  struct Stored {
    int64_t end_ns;
    int64_t id;
    // A message in memory is several times as large.
    std::string encoded;
  };
  struct HeapAt {
    int64_t time_ns;
    int64_t bytes;
  };

  void AddHeap(Interval time, int64_t before_bytes, int64_t after_bytes);
  EvacuationSum::Cohorts ExpectedIn(const v1::Evacuation& evacuation) const;

  Timeline<Sums> timeline_;
  std::deque<Stored> latest_;
  std::set<KindAndCause> names_;
  std::optional<HeapAt> after_last_;
  v1::Evacuation last_young_;
};

}  // namespace jvmtap::daemon

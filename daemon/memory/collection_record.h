// What a JVM's collections say about its objects. Times are on the JVM's clock. Not thread-safe.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "daemon/series/timeline.h"
#include "jvmtap/v1/gc.pb.h"

namespace jvmtap::daemon {

class CollectionRecord {
 public:
  // Oldest first.
  void Add(int64_t start_ns, const v1::GcPause& pause);

  // An object that was allocated before the result, and had not been collected at `checked_ns`, is
  // in the old generation.
  int64_t PromotedBeforeNs(int64_t checked_ns) const { return Before(promotions_, checked_ns); }
  // Such an object was found live by a marking cycle or a full collection.
  int64_t MarkedBeforeNs(int64_t checked_ns) const { return Before(markings_, checked_ns); }

 private:
  // Each stretch has dealt with all objects from before it. Newest first.
  using Stretches = std::deque<Interval>;

  static void Keep(Interval stretch, Stretches& stretches);
  static int64_t Before(const Stretches& stretches, int64_t checked_ns);

  // Newest first.
  std::deque<int64_t> young_ns_;
  Stretches promotions_;
  Stretches markings_;
  std::optional<int64_t> marking_since_ns_;
};

}  // namespace jvmtap::daemon

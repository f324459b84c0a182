// One JVM's safepoints, from the lines of its log. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/series/timeline.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "proto/tally.h"

namespace jvmtap::daemon {

class SafepointHistory {
 public:
  explicit SafepointHistory(int64_t start_ns);

  void Advance(int64_t now_ns) { timeline_.Advance(now_ns); }
  // A line without its decorations. Returns whether it was understood.
  bool AddLine(int64_t time_ns, const std::string& text);

  // Fills in operations and worst, and returns what they cover. Wall time is monotonic time plus
  // `wall_offset_ns`.
  Interval Describe(Interval range, int64_t wall_offset_ns, v1::GetSafepointsResponse& reply) const;

 private:
  struct Safepoint {
    std::string operation;
    int64_t end_ns;
    int64_t stopped_ns;
    int64_t reach_ns;
  };
  struct Operation {
    Tally stopped;
    Tally reach;
  };
  struct Sums {
    void Absorb(const Sums& newer);

    std::map<std::string, Operation> operations;
    std::vector<Safepoint> worst;
  };

  void Add(Safepoint safepoint);

  Timeline<Sums> timeline_;
  // JDK 11 names the operation some lines before it gives the times.
  std::string entered_;
  std::set<std::string> names_;
};

}  // namespace jvmtap::daemon

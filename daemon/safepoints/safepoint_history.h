// One JVM's safepoints, from the lines of its log. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/series/stored_forms.h"
#include "daemon/series/timeline.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "proto/tally.h"

namespace jvmtap::daemon {

struct SafepointSums {
  struct Operation {
    Tally stopped;
    Tally reach;
  };

  void Absorb(const SafepointSums& other);

  std::map<std::string, Operation> operations;
  std::vector<store::v1::Safepoint> worst;
};

class SafepointHistory final : public Timeline<SafepointSums> {
 public:
  explicit SafepointHistory(int64_t start_ns) : Timeline(start_ns, 512) {}

  // A line without its decorations. Returns whether it was understood.
  bool AddLine(int64_t time_ns, const std::string& text);
  // Fills in operations and worst, and returns what they cover. Wall time is monotonic time plus
  // `wall_offset_ns`.
  Interval Describe(Interval range, int64_t wall_offset_ns, v1::GetSafepointsResponse& reply) const;

 private:
  Row Encode(const SafepointSums& sums) override;
  SafepointSums Decode(const Row& row) const override;
  void Add(std::string name, int64_t end_ns, int64_t stopped_ns, int64_t reach_ns);

  // JDK 11 names the operation some lines before it gives the times.
  std::string entered_;
  std::set<std::string> names_;
};

}  // namespace jvmtap::daemon

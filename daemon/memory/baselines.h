// One JVM's named readings of native memory. They are the daemon's own, so the JVM's one baseline
// stays free for jcmd. Not thread-safe.
#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

class Baselines {
 public:
  // Refuses a label that is in use, so that no baseline is lost by accident.
  absl::Status Add(const std::string& label, const v1::MemorySummary& summary);

  // Fills in the baseline and the changes.
  absl::Status Diff(const std::string& label, const v1::MemorySummary& now,
                    v1::DiffMemoryResponse& diff) const;

 private:
  std::map<std::string, v1::MemorySummary> by_label_;
};

}  // namespace jvmtap::daemon

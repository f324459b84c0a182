// One JVM's named readings of memory, as a view of its documents. They are the daemon's own, so the
// JVM's one baseline stays free for jcmd. Not thread-safe.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/series/documents.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

class Baselines {
 public:
  explicit Baselines(Documents& documents) : documents_(documents) {}

  // The newest figures, without a label; empty if there are none.
  v1::Baseline Latest() const;
  void SetLatest(const v1::Baseline& figures);

  // Whether Add would take this label. One in use is refused, so that nothing is lost by accident.
  absl::Status CheckLabel(const std::string& label) const;
  // The JVM is then kept past the history's limits.
  absl::Status Add(const v1::Baseline& baseline, const v1::MemoryDetail& detail);
  // Only the first call has an effect, even if that baseline is deleted.
  void AddAutomatic(const v1::Baseline& baseline);
  absl::Status Delete(const std::string& label);

  absl::StatusOr<v1::Baseline> Find(const std::string& label) const;
  // Encoded, since it can be large and is best decoded without a lock.
  std::string DetailOf(const std::string& label) const;
  // Oldest first.
  std::vector<v1::Baseline> List() const;

 private:
  // Null if there is none.
  const std::string* Encoded(const std::string& label) const;

  Documents& documents_;
};

}  // namespace jvmtap::daemon

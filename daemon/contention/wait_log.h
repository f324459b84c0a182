// All of one JVM's waits. A thread's latest wait is kept apart from the history, because the thread
// may yet park again within the same acquisition and so lengthen it. Not thread-safe.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "daemon/contention/wait.h"
#include "daemon/contention/wait_history.h"

namespace jvmtap::daemon {

class WaitLog {
 public:
  explicit WaitLog(int64_t start_ns) : history_(start_ns), now_ns_(start_ns) {}

  // Before the waits of each frame, none of which may end after `now_ns`.
  void Advance(int64_t now_ns);
  // A wait has ended. One with the thread and start of the one before replaces it.
  void Add(const Wait& wait);
  // These, and no others, are in progress.
  void SetOpen(std::vector<Wait> waits);

  // Visits the waits that are not in the history, each once.
  void ForEachRecent(absl::FunctionRef<void(const Wait&, bool in_progress)> visit) const;
  const WaitHistory& history() const { return history_; }
  int64_t now_ns() const { return now_ns_; }

 private:
  using ByThread = absl::flat_hash_map<int64_t, Wait>;

  // Moves latest waits that ended before `time_ns` to the history, unless they go on.
  void Settle(int64_t time_ns);
  bool GoesOn(const Wait& wait) const;

  WaitHistory history_;
  int64_t now_ns_;
  ByThread latest_;
  ByThread open_;
};

}  // namespace jvmtap::daemon

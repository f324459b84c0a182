// Who waits for whom, as the owner samples tell it, and the deadlocks in that. Not thread-safe.
//
// The owners of different locks are read at different moments, so one round's edges can form a
// cycle that never existed. But a thread releases nothing while it stays in one wait. A cycle is
// therefore real if there was a moment before which, and after which, each of its edges was seen.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "daemon/contention/wait.h"
#include "daemon/contention/wait_log.h"
#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::daemon {

class WaitGraph {
 public:
  void Add(const OwnerSample& sample);

  // `log` says which waits are still in progress.
  std::vector<v1::Deadlock> Deadlocks(const WaitLog& log) const;
  // By the hash of each lock that has been seen held since then: who held it last.
  absl::flat_hash_map<uint32_t, Party> OwnersSince(int64_t since_ns) const;

 private:
  struct Edge {
    // Its key has the owner. A re-entry has no known start, and has 0.
    Wait wait;
    int64_t first_seen_ns;
    int64_t last_seen_ns;
  };

  void AddEdge(const OwnerSample& sample, const Party& waiter, int64_t start_ns);
  // The thread's edge if only its owner can end the wait, or else null.
  const Edge* Stuck(int64_t thread, const WaitLog& log) const;

  std::map<int64_t, Edge> edges_;
  // Edges age by the samples' times, since none is taken while the JVM is stopped.
  int64_t newest_ns_ = 0;
  int64_t swept_ns_ = 0;
};

}  // namespace jvmtap::daemon

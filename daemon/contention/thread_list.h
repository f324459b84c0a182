// The newest list of a JVM's platform threads. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/contention/wait.h"
#include "daemon/contention/wait_graph.h"
#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::daemon {

struct ThreadReading {
  Party party;
  // JVMTI's bits.
  uint32_t state = 0;
  int64_t cpu_ns = 0;
  Interned<LockClass> lock_class;
  uint32_t lock_hash = 0;
  // The list fills in the rest.
  Party owner = {};
  // It has waited, and used no CPU, since this time.
  int64_t still_since_ns = 0;
  // Where, if it is known and no idle worker's loop.
  Interned<Stack> held_up_in = {};
};

class ThreadList {
 public:
  void Replace(int64_t time_ns, std::vector<ThreadReading> threads, const WaitGraph& graph);

  // 0 if there has been no list.
  int64_t time_ns() const { return time_ns_; }
  // Busiest first. With `with_stacks`, all stacks of the newest list; otherwise those of threads
  // that are held up.
  std::vector<v1::Thread> Describe(bool with_stacks) const;

  // By the names of Thread.State, of which a live thread has four.
  std::map<std::string, int64_t> CountByState() const;

 private:
  struct CpuTimes {
    int64_t time_ns = 0;
    absl::flat_hash_map<int64_t, int64_t> by_thread;
  };

  int64_t time_ns_ = 0;
  std::vector<ThreadReading> threads_;
  // Shares are measured from `base_`, which `next_base_` replaces once it is a second old.
  CpuTimes base_;
  CpuTimes next_base_;
};

}  // namespace jvmtap::daemon

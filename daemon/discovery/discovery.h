// Finds JVMs through /proc and feeds the perf data of those without an agent to the registry, on
// one thread of its own. It never signals a process, and never writes, locks or deletes a file.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <thread>

#include "absl/synchronization/notification.h"
#include "daemon/discovery/perf_file.h"
#include "daemon/jvm/registry.h"

namespace jvmtap::daemon {

class Discovery {
 public:
  // Looks at `root` and its descendants, or with 0 at every process that it can see.
  Discovery(pid_t root, Registry& registry, Clock clock, bool mask_secrets);
  ~Discovery() { stopping_.Notify(); }

 private:
  struct Watched {
    uint64_t start_ticks = 0;
    int64_t first_seen_ns = 0;
    int64_t libjvm_seen_ns = 0;
    // When to look again at one that is not a JVM, since it may yet become one.
    int64_t due_ns = 0;
    // Set if it is a JVM.
    std::shared_ptr<Jvm> jvm;
    absl::StatusOr<std::unique_ptr<PerfFile>> file;
  };

  void Run();
  void Scan();
  bool InScope(pid_t pid) const;
  void Examine(pid_t pid, Watched& watched);
  // Returns false once the process has ended.
  bool Refresh(pid_t pid, Watched& watched, bool shares_file);

  const pid_t root_;
  Registry& registry_;
  const Clock clock_;
  const bool mask_secrets_;
  std::map<pid_t, Watched> watched_;
  absl::Notification stopping_;
  std::jthread thread_;
};

}  // namespace jvmtap::daemon

// The JVMs that the daemon knows. Any thread may call, but not with a Jvm's mutex held.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "daemon/jvm/jvm.h"

namespace jvmtap::daemon {

class Registry {
 public:
  // Beyond this many, one is forgotten: one without an agent if there is any, and the oldest run of
  // the name that has the most. Those with named baselines stay.
  static constexpr size_t kMaxEnded = 256;

  explicit Registry(Clock clock) : clock_(std::move(clock)) {}

  // The JVM with this identity's id, which is made if it is new. It takes the place of the same
  // process if that was discovered first, and if it was `attached` also its history.
  std::shared_ptr<Jvm> Admit(v1::Jvm identity, int64_t start_ns, uint64_t pid_namespace,
                             bool attached = false);
  // A JVM without an agent; or the one whose agent has connected from the same process.
  std::shared_ptr<Jvm> AdmitDiscovered(v1::Jvm identity, int64_t start_ns, uint64_t pid_namespace,
                                       uint32_t host_pid);

  // One from the history or a bundle. Returns false if its id is in use.
  bool AdmitRestored(const std::shared_ptr<Jvm>& jvm);
  // Returns false if it has connected again.
  bool Forget(const Jvm& jvm);
  // How a JVM saves itself at once. It must be set before any is admitted.
  void SetSaver(std::function<absl::Status(Jvm&)> saver) { saver_ = std::move(saver); }
  // Drops caches, and coarsens what is not saved yet. Returns whether anything could be coarsened.
  bool ReleaseMemory();
  const Clock& clock() const { return clock_; }

  bool Has(const std::string& id) const;
  // Oldest first.
  std::vector<std::shared_ptr<Jvm>> List() const;

  // The JVM that a user means by a name, a pid, an id prefix or nothing.
  absl::StatusOr<std::shared_ptr<Jvm>> Find(const std::string& selector) const;

 private:
  std::shared_ptr<Jvm> WithId(const std::string& id) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Insert(const std::shared_ptr<Jvm>& added) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ForgetOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock clock_;
  std::function<absl::Status(Jvm&)> saver_;
  mutable absl::Mutex mutex_;
  std::vector<std::shared_ptr<Jvm>> jvms_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace jvmtap::daemon

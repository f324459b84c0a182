// Keeps the registry's JVMs in a database, within its limits of age and size. Any thread may call,
// but not with a Jvm's mutex held.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "daemon/calls/calls.h"
#include "daemon/jvm/registry.h"

namespace jvmtap::daemon {

class Database;
class StoredJvm;

struct HistoryOptions {
  static constexpr int64_t kSmallestDiskBytes = 4 << 20;

  std::string data_dir;
  // With 0 nothing is written, and a short history is kept in memory.
  int64_t max_disk_bytes = 256 << 20;
  // Files whose JVMs are served beside the others.
  std::vector<std::string> bundles = {};
  // The daemon's own limit, or 0. A bundle is made in memory, and may take a quarter of that.
  int64_t max_memory_bytes = 0;
  // Whether to mask the secrets that an earlier daemon may have saved.
  bool mask_secrets = true;
};

class History {
 public:
  // Restores the JVMs and adds the call ExportBundle, before any agent or client can connect. A
  // disk that cannot be used is a fault and no error.
  static absl::StatusOr<std::unique_ptr<History>> Open(const HistoryOptions& options,
                                                       Registry& registry, Calls& calls);
  ~History();

  // Saves what is new and deletes what is old. To be called about once a second.
  void Tick();
  // Why the history is not reaching the disk; empty if it is.
  std::string fault() const;
  // `range` is on the JVM's clock.
  absl::StatusOr<std::string> Bundle(const std::shared_ptr<Jvm>& jvm, Interval range,
                                     size_t max_bytes);

 private:
  History(Registry& registry, std::shared_ptr<Database> database, std::string no_disk,
          size_t max_bundle_bytes);

  void RestoreAll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  StoredJvm& StoredFor(const std::shared_ptr<Jvm>& jvm) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status SaveNow(const Jvm& jvm);
  // Saves the first of `jvms`, and in the same transaction as many more as are quick to, and takes
  // them off. Returns the fault, if there is one. Unless it `retries`, it skips a JVM whose last
  // save failed.
  std::string SaveSome(std::span<const std::shared_ptr<Jvm>>& jvms, bool retries)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Expire() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MakeRoom() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  int64_t Seconds() const { return clock_base_ + registry_.clock()() / kSecondNs; }

  Registry& registry_;
  const std::shared_ptr<Database> database_;
  // Why the database is in memory, unless that was asked for.
  const std::string no_disk_;
  const size_t max_bundle_bytes_;
  int64_t clock_base_ = 0;

  absl::Mutex mutex_;
  std::map<const Jvm*, std::unique_ptr<StoredJvm>> stored_ ABSL_GUARDED_BY(mutex_);
  int64_t last_key_ ABSL_GUARDED_BY(mutex_) = 0;
  int pressure_ ABSL_GUARDED_BY(mutex_) = 0;
  // A save did not fit within the limit.
  bool cramped_ ABSL_GUARDED_BY(mutex_) = false;
  int64_t expire_at_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t retry_at_ ABSL_GUARDED_BY(mutex_) = 0;

  mutable absl::Mutex fault_mutex_;
  std::string fault_ ABSL_GUARDED_BY(fault_mutex_);
};

}  // namespace jvmtap::daemon

// Ties one JVM to its rows in a database. Calls need the JVM's mutex, and throw ArchiveError.
// `clock` is the history's own, in seconds.
#pragma once

#include <memory>
#include <vector>

#include "daemon/history/bucket_table.h"
#include "daemon/jvm/jvm.h"

namespace jvmtap::daemon {

class StoredJvm {
 public:
  // One that has no rows yet.
  StoredJvm(std::shared_ptr<Database> database, int64_t key, std::shared_ptr<Jvm> jvm,
            int64_t kept_since = 0);
  // Makes the JVM from its rows.
  static std::unique_ptr<StoredJvm> Restore(const std::shared_ptr<Database>& database, int64_t key,
                                            const Clock& daemon_clock);
  // Without any JVM's mutex.
  static void Delete(Database& database, int64_t key);

  // Writes all that is new, if anything is, within a transaction. EndSave must follow that.
  void Write(int64_t clock);
  void EndSave(bool saved, int64_t clock);
  // Deletes what is too old for its resolution. Each step of `pressure` halves the ages that are
  // kept. Returns false if nothing of the JVM is worth keeping.
  bool Expire(int64_t clock, int pressure);

  const std::shared_ptr<Jvm>& jvm() const { return jvm_; }
  int64_t key() const { return key_; }
  // In the order of Jvm::subjects.
  const std::vector<std::shared_ptr<BucketTable>>& tables() const { return tables_; }
  // Of the JVM's newest data, counted from its start.
  int64_t LastSecond() const { return (jvm_->now_ns() - jvm_->start_ns()) / kSecondNs; }

 private:
  bool HasNews() const;
  void SaveSubject(size_t index);
  void SaveStateAndDocuments(int64_t clock);
  void DropOldest(int64_t before);

  const std::shared_ptr<Database> database_;
  const int64_t key_;
  const std::shared_ptr<Jvm> jvm_;
  std::vector<std::shared_ptr<BucketTable>> tables_;
  // As of the last save.
  int64_t heard_ = 0;
  std::pair<int64_t, bool> saved_now_and_connected_{-1, false};
  std::array<size_t, Jvm::kSubjects> state_hashes_{};
  int64_t rolled_at_ = 0;
};

}  // namespace jvmtap::daemon

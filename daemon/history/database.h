// The history's database: its files, its format and its size. Any thread may call.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/history/sqlite.h"

namespace jvmtap::daemon {

// Of the database and of bundles. One that is higher belongs to a later release.
inline constexpr int kHistoryFormat = 1;

class Database {
 public:
  // Sets a database aside that is damaged or of a later release. The error is ALREADY_EXISTS if
  // another daemon uses the directory.
  static absl::StatusOr<std::shared_ptr<Database>> Open(const std::string& dir, int64_t max_bytes);
  static std::shared_ptr<Database> InMemory(int64_t max_bytes);
  Database(const Database&) = delete;
  ~Database();

  // Queries have a connection of their own, so that saving never waits for them.
  Sqlite& writer() { return *writer_; }
  Sqlite& reader() { return *reader_; }

  // The share of the room for data that is in use.
  double Fullness();
  // Whether the file system has room, so that only the limit can make the database full.
  bool DiskHasRoom() const;
  // These wait for the disk, so no JVM's mutex should be held.
  void CheckpointIfDue();
  void Sync();
  // Gives free pages back if the file is over its limit, as when that has been lowered.
  void ShrinkFile();

 private:
  explicit Database(int64_t max_bytes);
  void Connect(const std::string& path);
  void Prepare();

  const int64_t journal_bytes_;
  const int64_t max_pages_;
  int lock_fd_ = -1;
  std::atomic<int> journal_pages_ = 0;
  std::shared_ptr<Sqlite> writer_;
  std::shared_ptr<Sqlite> reader_;
};

}  // namespace jvmtap::daemon

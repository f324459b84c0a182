#include "daemon/history/database.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace jvmtap::daemon {
namespace {

// Each save writes a few whole pages, so they are small.
constexpr int64_t kPageBytes = 2048;

// All bytes are zstd frames; proto/jvmtap/store/v1/store.proto says what is in them.
constexpr char kSchema[] = R"sql(
  CREATE TABLE jvms (
    key INTEGER PRIMARY KEY,
    -- The history's clock at the last save. It counts seconds while a daemon runs, so that no step of
    -- the wall clock makes anything expire.
    heard INTEGER NOT NULL,
    -- Buckets before this second of the JVM's life have been dropped.
    kept_since INTEGER NOT NULL,
    state BLOB NOT NULL);
  CREATE TABLE documents (jvm INTEGER NOT NULL, name BLOB NOT NULL, data BLOB NOT NULL, PRIMARY KEY (jvm, name));
  CREATE TABLE buckets (
    jvm INTEGER NOT NULL,
    -- Counters, safepoints, collections, lock waits or other waits, from 0.
    subject INTEGER NOT NULL,
    -- The bucket is 8 ** level seconds wide. A subject's state is a row of level -1.
    level INTEGER NOT NULL,
    -- In seconds since the JVM's start.
    start INTEGER NOT NULL,
    -- No finer rows hold the same data.
    leaf INTEGER NOT NULL,
    -- A row of the next level holds the same data.
    rolled INTEGER NOT NULL,
    dictionary INTEGER NOT NULL,
    data BLOB NOT NULL);
  CREATE INDEX buckets_by_time ON buckets (jvm, subject, level, rolled, start, dictionary);
  CREATE TABLE dictionaries (
    jvm INTEGER NOT NULL, subject INTEGER NOT NULL, dictionary INTEGER NOT NULL, data BLOB NOT NULL);
  CREATE INDEX dictionaries_by_number ON dictionaries (jvm, subject, dictionary);
)sql";

// Empty if the database can be used. It changes nothing.
std::string WhyUnusable(const std::string& path) {
  try {
    Sqlite database(path);
    sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    const int64_t format = database.Number("PRAGMA user_version");
    if (format > kHistoryFormat) return "newer";
    if (format < 1 && database.Number("SELECT count(*) FROM sqlite_master") != 0) return "foreign";
    Sqlite::Cursor check = database.Query("PRAGMA quick_check(1)");
    return check.Next() && check.Bytes(0) == "ok" ? "" : "damaged";
  } catch (const SqliteError& error) {
    if (error.code != SQLITE_CORRUPT && error.code != SQLITE_NOTADB && error.code != SQLITE_ERROR)
      throw;
    return "damaged";
  }
}

void SetAside(const std::string& path, const std::string& why) {
  const std::string aside = absl::StrCat(
      path, ".", why, absl::FormatTime("-%Y%m%dT%H%M%E6SZ", absl::Now(), absl::UTCTimeZone()));
  if (std::filesystem::exists(path + "-wal"))
    std::filesystem::rename(path + "-wal", aside + "-wal");
  std::filesystem::rename(path, aside);
  std::filesystem::remove(path + "-shm");
  spdlog::warn("{} is {}, so it has been set aside as {}, and history starts afresh", path,
               why == "newer" ? "of a later release" : why, aside);
}

}  // namespace

Database::Database(int64_t max_bytes)
    : journal_bytes_(std::min<int64_t>(max_bytes / 4, 32 << 20)),
      max_pages_((max_bytes - journal_bytes_) / kPageBytes) {}

Database::~Database() {
  reader_.reset();
  writer_.reset();
  if (lock_fd_ >= 0) close(lock_fd_);
}

absl::StatusOr<std::shared_ptr<Database>> Database::Open(const std::string& dir,
                                                         int64_t max_bytes) {
  std::shared_ptr<Database> database(new Database(max_bytes));
  try {
    const std::filesystem::path absolute = std::filesystem::absolute(dir);
    std::filesystem::create_directories(absolute);
    database->lock_fd_ = open(absolute.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat found{};
    if (database->lock_fd_ < 0 || fstat(database->lock_fd_, &found) != 0)
      return absl::ErrnoToStatus(errno, "cannot open " + dir);
    // In /tmp, anyone could have made the directory first.
    if (found.st_uid != geteuid() && found.st_uid != 0)
      return absl::PermissionDeniedError(absl::StrCat(dir, " belongs to user ", found.st_uid));
    if (flock(database->lock_fd_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      return absl::AlreadyExistsError("another daemon keeps its history in " + dir +
                                      ": choose another --data-dir");
    const std::string path = absolute / "history.db";
    if (const std::string why = WhyUnusable(path); !why.empty()) SetAside(path, why);
    database->Connect(path);
  } catch (const std::runtime_error& error) {
    return absl::UnavailableError(absl::StrCat("cannot use ", dir, ": ", error.what()));
  }
  return database;
}

std::shared_ptr<Database> Database::InMemory(int64_t max_bytes) {
  std::shared_ptr<Database> database(new Database(max_bytes));
  database->reader_ = database->writer_ = std::make_shared<Sqlite>(":memory:");
  database->Prepare();
  return database;
}

void Database::Connect(const std::string& path) {
  writer_ = std::make_shared<Sqlite>(path);
  Prepare();
  sqlite3_wal_hook(
      writer_->handle(),
      [](void* self, sqlite3*, const char*, int pages) {
        static_cast<Database*>(self)->journal_pages_ = pages;
        return SQLITE_OK;
      },
      this);
  reader_ = std::make_shared<Sqlite>(path);
  reader_->RunScript("PRAGMA query_only = 1; PRAGMA cache_size = -1024");
}

void Database::Prepare() {
  // A commit is in the kernel's hands, which a kill of the daemon cannot undo; only checkpoints
  // wait for the disk.
  writer_->RunScript(absl::StrCat("PRAGMA page_size = ", kPageBytes,
                                  "; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;",
                                  "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA "
                                  "temp_store = MEMORY; PRAGMA cache_size = -1024;",
                                  "PRAGMA journal_size_limit = ", journal_bytes_ / 4,
                                  "; PRAGMA max_page_count = ", max_pages_));
  if (writer_->Number("PRAGMA user_version") != 0) return;
  writer_->Transact(
      [&] { writer_->RunScript(absl::StrCat(kSchema, "PRAGMA user_version = ", kHistoryFormat)); });
}

double Database::Fullness() {
  const int64_t used =
      writer_->Number("PRAGMA page_count") - writer_->Number("PRAGMA freelist_count");
  return static_cast<double>(used) / static_cast<double>(max_pages_);
}

bool Database::DiskHasRoom() const {
  struct statvfs disk{};
  return lock_fd_ < 0 || (fstatvfs(lock_fd_, &disk) == 0 &&
                          static_cast<int64_t>(disk.f_bavail * disk.f_frsize) > 4 * journal_bytes_);
}

void Database::CheckpointIfDue() {
  if (journal_pages_ * kPageBytes > journal_bytes_ / 8) Sync();
}

void Database::Sync() {
  if (writer_->Number("PRAGMA wal_checkpoint(RESTART)") == 0) journal_pages_ = 0;
}

void Database::ShrinkFile() {
  while (writer_->Number("PRAGMA page_count") > max_pages_ &&
         writer_->Number("PRAGMA freelist_count") > 0) {
    writer_->Run("PRAGMA incremental_vacuum(128)");
    writer_->RunScript(absl::StrCat("PRAGMA max_page_count = ", max_pages_));
    Sync();
  }
}

}  // namespace jvmtap::daemon

#include "daemon/history/sqlite.h"

namespace jvmtap::daemon {
namespace {

void CheckResult(sqlite3* handle, int result) {
  if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
    throw SqliteError(result, sqlite3_errmsg(handle));
}

}  // namespace

Sqlite::Cursor::Cursor(Sqlite& connection, const char* sql) : lock_(connection.mutex_) {
  auto& kept = connection.statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  if (kept == nullptr) {
    sqlite3_stmt* statement = nullptr;
    CheckResult(connection.handle(),
                sqlite3_prepare_v2(connection.handle(), sql, -1, &statement, nullptr));
    kept.reset(statement);
  }
  statement_.reset(kept.get());
}

void Sqlite::Cursor::Bind(int index, std::string_view bytes) {
  CheckResult(
      sqlite3_db_handle(statement_.get()),
      sqlite3_bind_blob64(statement_.get(), index, bytes.data(), bytes.size(), SQLITE_TRANSIENT));
}

bool Sqlite::Cursor::Next() {
  const int result = sqlite3_step(statement_.get());
  CheckResult(sqlite3_db_handle(statement_.get()), result);
  return result == SQLITE_ROW;
}

std::string_view Sqlite::Cursor::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Sqlite::Sqlite(const std::string& path) {
  sqlite3* handle = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &handle,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  CheckResult(handle, result);
  sqlite3_busy_timeout(handle, 2000);
}

void Sqlite::RunScript(const std::string& sql) {
  const std::lock_guard lock(mutex_);
  CheckResult(handle(), sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::Transact(absl::FunctionRef<void()> work) {
  const std::lock_guard lock(mutex_);
  Run("BEGIN IMMEDIATE");
  try {
    work();
    Run("COMMIT");
  } catch (...) {
    // After some failures SQLite has rolled back already, so this may fail too.
    sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace jvmtap::daemon

// A connection to SQLite that keeps its statements. Any thread may call; failures are thrown.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "daemon/series/archive.h"

namespace jvmtap::daemon {

struct SqliteError : ArchiveError {
  SqliteError(int code, const std::string& message) : ArchiveError(message), code(code) {}

  // The primary result code.
  int code;
};

class Sqlite {
 public:
  // The rows of one query. Other threads wait until it is gone.
  class Cursor {
   public:
    bool Next();
    int64_t Number(int column) const { return sqlite3_column_int64(statement_.get(), column); }
    // Valid until Next.
    std::string_view Bytes(int column) const;

   private:
    friend class Sqlite;
    Cursor(Sqlite& connection, const char* sql);
    void Bind(int index, int64_t number) { sqlite3_bind_int64(statement_.get(), index, number); }
    void Bind(int index, std::string_view bytes);

    std::unique_lock<std::recursive_mutex> lock_;
    std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement_{nullptr, sqlite3_reset};
  };

  explicit Sqlite(const std::string& path);

  // `sql` must be a literal. Arguments are integers or bytes.
  template <typename... Arguments>
  Cursor Query(const char* sql, const Arguments&... arguments) {
    Cursor cursor(*this, sql);
    [[maybe_unused]] int index = 0;
    (cursor.Bind(++index, arguments), ...);
    return cursor;
  }
  template <typename... Arguments>
  void Run(const char* sql, const Arguments&... arguments) {
    for (Cursor cursor = Query(sql, arguments...); cursor.Next();) {
    }
  }
  // The first column of the first row; 0 if there is none.
  template <typename... Arguments>
  int64_t Number(const char* sql, const Arguments&... arguments) {
    Cursor cursor = Query(sql, arguments...);
    return cursor.Next() ? cursor.Number(0) : 0;
  }
  // Any statements, which are not kept.
  void RunScript(const std::string& sql);
  // All of `work` takes effect, or none if it throws.
  void Transact(absl::FunctionRef<void()> work);

  sqlite3* handle() const { return handle_.get(); }

 private:
  std::recursive_mutex mutex_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
  std::map<const char*, std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>> statements_;
};

}  // namespace jvmtap::daemon

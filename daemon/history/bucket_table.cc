#include "daemon/history/bucket_table.h"

#include "daemon/history/compression.h"

namespace jvmtap::daemon {
namespace {

// A thread's last wait is saved up to a minute late. Higher levels wait for that, or each would get
// several rows for one bucket.
constexpr int64_t kLatenessSeconds = 72;

// Of a query whose first columns are start, dictionary and data.
Row RowAt(const Sqlite::Cursor& cursor, int level) {
  return {level, cursor.Number(0), cursor.Number(1), Decompress(cursor.Bytes(2))};
}

// The whole buckets of a level within a range.
Seconds Within(int level, Seconds range) {
  const int64_t since = CeilAt(level, range.since);
  return {since, std::max(since, FloorAt(level, range.until))};
}

}  // namespace

BucketTable::BucketTable(std::shared_ptr<Database> database, int64_t jvm, int64_t subject,
                         int64_t kept_since)
    : database_(std::move(database)),
      jvm_(jvm),
      subject_(subject),
      kept_since_(kept_since),
      top_level_(static_cast<int>(database_->reader().Number(
          "SELECT min(coalesce(max(level), -1), ?) FROM buckets WHERE jvm = ? AND subject = ?",
          kTopLevel, jvm, subject))) {}

Seconds BucketTable::Widen(Seconds range) const {
  for (int level = top_level_; level > 0; --level) {
    const auto splits_leaf = [&](int64_t second) {
      return second != FloorAt(level, second) &&
             database_->reader().Number(
                 "SELECT 1 FROM buckets WHERE jvm = ? AND subject = ? AND level = ? AND rolled IN "
                 "(0, 1) AND start = ? AND leaf",
                 jvm_, subject_, level, FloorAt(level, second)) != 0;
    };
    if (splits_leaf(range.since)) range.since = FloorAt(level, range.since);
    if (splits_leaf(range.until)) range.until = CeilAt(level, range.until);
  }
  return range;
}

void BucketTable::Read(Seconds range, int max_level,
                       absl::FunctionRef<bool(const Row&)> visit) const {
  for (int level = 0; level <= top_level_; ++level) {
    const Seconds whole = Within(level, range);
    const auto scan = [&](bool rolled, int64_t since, int64_t until) {
      if (since >= until) return;
      Sqlite::Cursor rows = database_->reader().Query(
          "SELECT start, dictionary, data FROM buckets WHERE jvm = ? AND subject = ? AND level = ? "
          "AND rolled = ? "
          "AND start >= ? AND start < ? AND leaf >= ? ORDER BY start DESC",
          jvm_, subject_, level, rolled, since, until, level > max_level);
      while (rows.Next() && visit(RowAt(rows, level))) {
      }
    };
    scan(false, whole.since, whole.until);
    const Seconds above =
        level < max_level ? Within(level + 1, range) : Seconds{kForever, kForever};
    scan(true, above.until, whole.until);
    scan(true, whole.since, std::min(above.since, whole.until));
  }
}

std::string BucketTable::Dictionary(int64_t number) const {
  std::string all;
  Sqlite::Cursor parts = database_->reader().Query(
      "SELECT data FROM dictionaries WHERE jvm = ? AND subject = ? AND dictionary = ? ORDER BY "
      "rowid",
      jvm_, subject_, number);
  while (parts.Next()) {
    all += Decompress(parts.Bytes(0));
    if (all.size() > 256 << 20)
      throw ArchiveError("a dictionary is larger than any that is written");
  }
  return all;
}

Row BucketTable::State() const {
  Sqlite::Cursor row = database_->reader().Query(
      "SELECT start, dictionary, data FROM buckets WHERE jvm = ? AND subject = ? AND level = ?",
      jvm_, subject_, kStateLevel);
  return row.Next() ? RowAt(row, kStateLevel) : Row();
}

store::v1::Row BucketTable::ToStored(const Row& row) const {
  store::v1::Row stored;
  stored.set_subject(subject_);
  stored.set_level(row.level);
  stored.set_start(row.start);
  stored.set_leaf(true);
  stored.set_dictionary(row.dictionary);
  stored.set_data(Compress(row.data));
  return stored;
}

void BucketTable::Insert(const store::v1::Row& row) {
  top_level_ = std::max(top_level_, std::min(row.level(), kTopLevel));
  database_->writer().Run("INSERT INTO buckets VALUES (?, ?, ?, ?, ?, ?, ?, ?)", jvm_, subject_,
                          row.level(), row.start(), row.leaf(), row.rolled(), row.dictionary(),
                          row.data());
}

void BucketTable::InsertDictionary(const store::v1::Row& additions) {
  database_->writer().Run("INSERT INTO dictionaries VALUES (?, ?, ?, ?)", jvm_, subject_,
                          additions.dictionary(), additions.data());
}

void BucketTable::ReplaceState(const Row& state) {
  database_->writer().Run("DELETE FROM buckets WHERE jvm = ? AND subject = ? AND level = ?", jvm_,
                          subject_, kStateLevel);
  Insert(ToStored({kStateLevel, 0, state.dictionary, state.data}));
}

void BucketTable::RollUp(Archived& subject, int64_t now) {
  Sqlite& writer = database_->writer();
  for (int level = 0; level < kTopLevel; ++level) {
    const int64_t before = FloorAt(level + 1, now - (level == 0 ? 1 : kLatenessSeconds));
    while (before > 0) {
      std::vector<Row> rows;
      int64_t start = 0;
      for (Sqlite::Cursor due = writer.Query("SELECT start, dictionary, data FROM buckets WHERE "
                                             "jvm = ? AND subject = ? AND level = ? AND rolled = 0 "
                                             "AND start < ? ORDER BY start",
                                             jvm_, subject_, level, before);
           due.Next() && (rows.empty() || FloorAt(level + 1, due.Number(0)) == start);) {
        start = FloorAt(level + 1, rows.emplace_back(RowAt(due, level)).start);
      }
      if (rows.empty()) break;
      store::v1::Row sum = ToStored(subject.Merge(rows));
      sum.set_level(level + 1);
      sum.set_start(start);
      sum.set_leaf(false);
      Insert(sum);
      writer.Run(
          "UPDATE buckets SET rolled = 1 WHERE jvm = ? AND subject = ? AND level = ? AND rolled = "
          "0 AND start < ?",
          jvm_, subject_, level, start + WidthAt(level + 1));
    }
  }
}

void BucketTable::Thin(int level, int64_t before) {
  Sqlite& writer = database_->writer();
  before = FloorAt(level + 1, before);
  const int64_t oldest = writer.Number(
      "SELECT coalesce(min(start), ?) FROM buckets WHERE jvm = ? AND subject = ? AND level = ? AND "
      "rolled = 1",
      kForever, jvm_, subject_, level);
  if (oldest >= before) return;
  writer.Run(
      "DELETE FROM buckets WHERE jvm = ? AND subject = ? AND level = ? AND rolled = 1 AND start < "
      "?",
      jvm_, subject_, level, before);
  writer.Run(
      "UPDATE buckets SET leaf = 1 WHERE jvm = ? AND subject = ? AND level = ? AND rolled IN (0, "
      "1) AND start >= ? AND start < ? AND NOT leaf",
      jvm_, subject_, level + 1, FloorAt(level + 1, oldest), before);
}

int64_t BucketTable::OldestEnd() const {
  return database_->writer().Number(
      "SELECT coalesce((SELECT start + (1 << 3 * level) FROM buckets WHERE jvm = ? AND subject = ? "
      "AND level >= 0 "
      "ORDER BY start, level DESC LIMIT 1), ?)",
      jvm_, subject_, kForever);
}

bool BucketTable::Straddles(int64_t second) const {
  return database_->writer().Number(
             "SELECT 1 FROM buckets WHERE jvm = ?1 AND subject = ?2 AND level >= 0 AND start < ?3 "
             "AND start + (1 << 3 * level) > ?3",
             jvm_, subject_, second) != 0;
}

void BucketTable::DropBefore(int64_t second) {
  database_->writer().Run(
      "DELETE FROM buckets WHERE jvm = ? AND subject = ? AND level >= 0 AND start < ?", jvm_,
      subject_, second);
  kept_since_ = std::max(kept_since_, second);
}

void BucketTable::DropUnusedDictionaries() {
  Sqlite& writer = database_->writer();
  if (writer.Number(
          "SELECT (SELECT min(dictionary) FROM dictionaries WHERE jvm = ?1 AND subject = ?2) != "
          "(SELECT max(dictionary) FROM dictionaries WHERE jvm = ?1 AND subject = ?2)",
          jvm_, subject_) == 0) {
    return;
  }
  writer.Run(
      "DELETE FROM dictionaries WHERE jvm = ?1 AND subject = ?2 AND dictionary NOT IN "
      "(SELECT dictionary FROM buckets WHERE jvm = ?1 AND subject = ?2)",
      jvm_, subject_);
}

void BucketTable::Export(Seconds range, absl::FunctionRef<void(store::v1::Row)> visit) const {
  for (int level = 0; level <= kTopLevel; ++level) {
    const Seconds whole = Within(level, range);
    const Seconds above = Within(level + 1, range);
    Sqlite::Cursor rows = database_->reader().Query(
        "SELECT start, dictionary, data, leaf, rolled FROM buckets WHERE jvm = ? AND subject = ? "
        "AND level = ? "
        "AND rolled IN (0, 1) AND start >= ? AND start < ?",
        jvm_, subject_, level, whole.since, whole.until);
    while (rows.Next()) {
      store::v1::Row row;
      row.set_subject(subject_);
      row.set_level(level);
      row.set_start(rows.Number(0));
      row.set_dictionary(rows.Number(1));
      row.set_data(std::string(rows.Bytes(2)));
      row.set_leaf(rows.Number(3) != 0);
      row.set_rolled(rows.Number(4) != 0 && row.start() >= above.since &&
                     row.start() < above.until);
      visit(std::move(row));
    }
  }
}

}  // namespace jvmtap::daemon

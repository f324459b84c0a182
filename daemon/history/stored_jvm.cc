#include "daemon/history/stored_jvm.h"

#include "absl/hash/hash.h"
#include "absl/time/clock.h"
#include "daemon/history/compression.h"

namespace jvmtap::daemon {
namespace {

constexpr int64_t kHour = 3600;
constexpr int64_t kWeek = kHour * 24 * 7;
// How long the rows of each level stay once a coarser one has their data.
constexpr std::array<int64_t, kTopLevel> kKeptSeconds = {kHour, 4 * kHour, 32 * kHour, kWeek,
                                                         kWeek, kWeek,     kWeek};
// The end of a JVM's life stays fine for as long as the JVM is kept.
constexpr int64_t kLastSeconds = 300;
// Up to this pressure only resolution is given up.
constexpr int kThinningPressure = 6;

}  // namespace

StoredJvm::StoredJvm(std::shared_ptr<Database> database, int64_t key, std::shared_ptr<Jvm> jvm,
                     int64_t kept_since)
    : database_(std::move(database)), key_(key), jvm_(std::move(jvm)) {
  for (Archived* subject : jvm_->subjects())
    subject->SetArchive(tables_.emplace_back(
        std::make_shared<BucketTable>(database_, key, tables_.size(), kept_since)));
}

std::unique_ptr<StoredJvm> StoredJvm::Restore(const std::shared_ptr<Database>& database,
                                              int64_t key, const Clock& daemon_clock) {
  Sqlite::Cursor row =
      database->reader().Query("SELECT state, heard, kept_since FROM jvms WHERE key = ?", key);
  CheckStored(row.Next());
  const std::shared_ptr<Jvm> jvm =
      Jvm::Restore(ParseStored<store::v1::JvmState>(Decompress(row.Bytes(0))), daemon_clock,
                   absl::GetCurrentTimeNanos());
  auto stored = std::make_unique<StoredJvm>(database, key, jvm, row.Number(2));
  CheckStored(row.Number(2) >= 0 && row.Number(2) <= stored->LastSecond() + WidthAt(kTopLevel));
  stored->heard_ = row.Number(1);
  stored->saved_now_and_connected_ = {jvm->now_ns(), false};
  for (size_t i = 0; i < Jvm::kSubjects; ++i) {
    if (const Row state = stored->tables_[i]->State(); !state.data.empty())
      jvm->subjects()[i]->Restore(state);
    jvm->subjects()[i]->DropCaches(false);
  }
  for (Sqlite::Cursor document =
           database->reader().Query("SELECT name, data FROM documents WHERE jvm = ?", key);
       document.Next();)
    jvm->documents.Put(std::string(document.Bytes(0)), Decompress(document.Bytes(1)));
  jvm->documents.MarkSaved();
  return stored;
}

void StoredJvm::Delete(Database& database, int64_t key) {
  database.writer().Transact([&] {
    for (const char* sql :
         {"DELETE FROM buckets WHERE jvm = ?", "DELETE FROM dictionaries WHERE jvm = ?",
          "DELETE FROM documents WHERE jvm = ?", "DELETE FROM jvms WHERE key = ?"}) {
      database.writer().Run(sql, key);
    }
  });
}

void StoredJvm::SaveSubject(size_t index) {
  Archived& subject = *jvm_->subjects()[index];
  BucketTable& table = *tables_[index];
  for (const Row& row : subject.UnsavedRows()) table.Insert(table.ToStored(row));
  const Row state = subject.State();
  const size_t hash = absl::HashOf(state.dictionary, state.data);
  if (std::exchange(state_hashes_[index], hash) != hash) table.ReplaceState(state);
  try {
    if (FloorAt(1, LastSecond() - 1) != rolled_at_) table.RollUp(subject, LastSecond());
  } catch (const SqliteError&) {
    throw;
  } catch (const ArchiveError&) {  // NOLINT(bugprone-empty-catch)
    // A damaged row must not keep new data out. Queries that need it report it.
  }
  // Last, since all of the above may add to it.
  if (const Row additions = subject.DictionaryAdditions(); !additions.data.empty())
    table.InsertDictionary(table.ToStored(additions));
}

void StoredJvm::SaveStateAndDocuments(int64_t clock) {
  Sqlite& writer = database_->writer();
  writer.Run("REPLACE INTO jvms VALUES (?, ?, ?, ?)", key_, clock, tables_[0]->kept_since(),
             Compress(jvm_->Save().SerializeAsString()));
  for (const std::string& name : jvm_->documents.changed()) {
    if (const std::string* data = jvm_->documents.Find(name)) {
      // In place, which writes one page where REPLACE would write six.
      writer.Run(
          "INSERT INTO documents VALUES (?, ?, ?) ON CONFLICT (jvm, name) DO UPDATE SET data = "
          "excluded.data",
          key_, name, Compress(*data));
    } else {
      writer.Run("DELETE FROM documents WHERE jvm = ? AND name = ?", key_, name);
    }
  }
}

bool StoredJvm::HasNews() const {
  return std::pair(jvm_->now_ns(), jvm_->connected()) != saved_now_and_connected_ ||
         !jvm_->documents.changed().empty();
}

void StoredJvm::Write(int64_t clock) {
  if (!HasNews()) return;
  for (size_t i = 0; i < Jvm::kSubjects; ++i) SaveSubject(i);
  SaveStateAndDocuments(clock);
}

void StoredJvm::EndSave(bool saved, int64_t clock) {
  if (!HasNews()) return;
  for (Archived* subject : jvm_->subjects()) subject->EndSave(saved);
  if (!saved) {
    state_hashes_ = {};
    return;
  }
  jvm_->documents.MarkSaved();
  saved_now_and_connected_ = {jvm_->now_ns(), jvm_->connected()};
  rolled_at_ = FloorAt(1, LastSecond() - 1);
  heard_ = clock;
}

bool StoredJvm::Expire(int64_t clock, int pressure) {
  // Nothing of it has reached the database yet.
  if (saved_now_and_connected_.first < 0) return true;
  const int64_t now = LastSecond() + clock - heard_;
  const int64_t horizon = now - (kWeek >> std::max(0, pressure - kThinningPressure));
  const bool is_over = !jvm_->connected() && LastSecond() < horizon;
  if (is_over && jvm_->documents.WithPrefix(Documents::kKept).empty()) return false;
  const int64_t last_seconds =
      kLastSeconds >> (jvm_->connected() ? std::max(0, pressure - kThinningPressure) : 0);
  // This only deletes, so it works also when the database is full.
  database_->writer().Transact([&] {
    for (const std::shared_ptr<BucketTable>& table : tables_) {
      for (int level = 0; level < kTopLevel; ++level)
        table->Thin(level,
                    std::min(now - (kKeptSeconds[level] >> pressure), LastSecond() - last_seconds));
    }
    if (is_over || pressure > kThinningPressure) DropOldest(horizon);
    for (const std::shared_ptr<BucketTable>& table : tables_) table->DropUnusedDictionaries();
  });
  for (Archived* subject : jvm_->subjects()) subject->DropCaches(jvm_->connected());
  return true;
}

void StoredJvm::DropOldest(int64_t before) {
  while (true) {
    // The subjects' oldest rows may differ in width, and none may be cut.
    int64_t end = 0;
    for (const std::shared_ptr<BucketTable>& table : tables_) {
      if (const int64_t oldest_end = table->OldestEnd(); oldest_end <= before)
        end = std::max(end, oldest_end);
    }
    if (end == 0 ||
        std::ranges::any_of(tables_, [&](const auto& table) { return table->Straddles(end); }))
      return;
    for (const std::shared_ptr<BucketTable>& table : tables_) table->DropBefore(end);
    database_->writer().Run("UPDATE jvms SET kept_since = ? WHERE key = ?",
                            tables_[0]->kept_since(), key_);
  }
}

}  // namespace jvmtap::daemon

// One subject's rows of one JVM. Its mutex must be held, and changes are made within a transaction.
//
// Rows are only added to, so data that comes late is simply another row. Once a bucket's time has
// passed, its rows are summed into one of the next level. A query thus takes a few rows of each
// level whatever its range, and old fine rows can be deleted without changing any sum.
#pragma once

#include <memory>

#include "daemon/history/database.h"
#include "jvmtap/store/v1/store.pb.h"

namespace jvmtap::daemon {

class BucketTable final : public Archive {
 public:
  static constexpr int kStateLevel = -1;

  BucketTable(std::shared_ptr<Database> database, int64_t jvm, int64_t subject, int64_t kept_since);

  int64_t kept_since() const override { return kept_since_; }
  Seconds Widen(Seconds range) const override;
  void Read(Seconds range, int max_level, absl::FunctionRef<bool(const Row&)> visit) const override;
  std::string Dictionary(int64_t number) const override;
  Row State() const;

  // In the form of the database and of bundles.
  store::v1::Row ToStored(const Row& row) const;
  void Insert(const store::v1::Row& row);
  void InsertDictionary(const store::v1::Row& additions);
  void ReplaceState(const Row& state);
  // Sums the buckets whose time has passed by this second.
  void RollUp(Archived& subject, int64_t now);
  // Deletes the rows of one level before a second, as far as coarser ones hold their data. Lower
  // levels must have been thinned at least as far.
  void Thin(int level, int64_t before);
  // The end of the oldest row that nothing coarser holds; kForever if there is none.
  int64_t OldestEnd() const;
  bool Straddles(int64_t second) const;
  // No row may straddle the second.
  void DropBefore(int64_t second);
  void DropUnusedDictionaries();

  // Visits every row within a widened range, with `rolled` as it applies among these.
  void Export(Seconds range, absl::FunctionRef<void(store::v1::Row)> visit) const;

 private:
  const std::shared_ptr<Database> database_;
  const int64_t jvm_;
  const int64_t subject_;
  int64_t kept_since_;
  // No row is above it.
  int top_level_;
};

}  // namespace jvmtap::daemon

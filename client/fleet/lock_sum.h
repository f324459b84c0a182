// Adds up several JVMs' answers to one lock query, which must have asked for histograms and for
// all rows. Percentiles come from the sum of the histograms. One thread at a time may call.
#pragma once

#include <map>
#include <string>

#include "jvmtap/v1/locks.pb.h"
#include "proto/tally.h"

namespace jvmtap::fleet {

class LockSum {
 public:
  // Rows beyond the limit are added to one that is marked as folded.
  explicit LockSum(size_t max_rows = 100'000) : max_rows_(max_rows) {}

  // The same for rows that are added up.
  static std::string KeyOf(const v1::LockRow& row);

  void Add(const v1::QueryLocksResponse& reply);
  // With at most `page_size` rows, and without a JVM, its events and its longest waits.
  v1::QueryLocksResponse Result(size_t page_size) const;

 private:
  struct Figures {
    void Add(const v1::LockRow& row);
    void WriteTo(v1::LockRow& row) const;

    Tally tally;
    int64_t count = 0;
    int64_t in_progress = 0;
    int64_t samples = 0;
  };

  size_t max_rows_;
  v1::QueryLocksResponse heading_;
  Figures total_;
  // By the serialised row without its figures.
  std::map<std::string, Figures> rows_;
};

}  // namespace jvmtap::fleet

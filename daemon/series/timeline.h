// Buckets of time from a JVM's start to now: those in the archive, and those that are not saved
// yet. A bucket starts as one second. When too many are unsaved they are merged, the older the more
// readily, so nothing is lost but resolution. `Contents` has `void Absorb(Contents&& other)`.
// Not thread-safe.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "daemon/series/archive.h"

namespace jvmtap::daemon {

inline constexpr int64_t kSecondNs = 1'000'000'000;

// On a JVM's monotonic clock.
struct Interval {
  int64_t length_ns() const { return until_ns - since_ns; }

  int64_t since_ns = 0;
  int64_t until_ns = 0;
};

template <typename Contents>
class Timeline : public Archived {
 public:
  struct Bucket : Contents {
    int level = 0;
    int64_t start_ns = 0;
    int64_t end_ns = 0;
  };

  Timeline(int64_t start_ns, size_t max_buckets)
      : start_ns_(start_ns), max_buckets_(max_buckets), now_ns_(start_ns) {}

  void Advance(int64_t now_ns) {
    now_ns_ = now_ns;
    while (unsaved_.size() > max_buckets_ && Coarsen()) {
    }
  }
  int64_t now_ns() const { return now_ns_; }

  // The whole buckets that overlap a range. They may end after now, and are zeros if there are
  // none.
  Interval Buckets(Interval range) const {
    if (range.since_ns >= ToNs(SecondOf(now_ns_) + 1) || range.until_ns <= ToNs(kept_since()))
      return {};
    const Seconds seconds =
        Widen({std::max(SecondOf(range.since_ns), kept_since()), SecondOf(range.until_ns - 1) + 1});
    return seconds.since < seconds.until ? Interval{ToNs(seconds.since), ToNs(seconds.until)}
                                         : Interval{};
  }
  // The part of them that has passed.
  Interval Passed(Interval buckets) const {
    return {buckets.since_ns, std::min(buckets.until_ns, now_ns_)};
  }

  // Visits all that is in some buckets, in the manner of Archive::Read.
  void Read(Interval buckets, int max_level, absl::FunctionRef<bool(const Contents&)> visit) const {
    if (buckets.until_ns == 0) return;
    const Seconds range{SecondOf(buckets.since_ns),
                        buckets.until_ns > now_ns_ ? kForever : SecondOf(buckets.until_ns)};
    for (auto at = std::make_reverse_iterator(unsaved_.lower_bound(range.until));
         at != unsaved_.rend(); ++at) {
      if (at->first < range.since || !visit(at->second)) break;
    }
    if (archive_)
      archive_->Read(range, max_level, [&](const Row& row) { return visit(Decode(row)); });
  }
  // The sum of all that.
  Contents Sum(Interval buckets) const {
    Contents sum;
    Read(buckets, kTopLevel, [&](const Contents& part) {
      sum.Absorb(Contents(part));
      return true;
    });
    return sum;
  }

  Seconds Widen(Seconds range) const override {
    for (Seconds before{-1, -1}; std::exchange(before, range) != range;) {
      if (const Bucket* first = Find(range.since)) range.since = FloorAt(first->level, range.since);
      if (const Bucket* last = Find(range.until - 1))
        range.until = CeilAt(last->level, range.until);
      if (archive_) range = archive_->Widen(range);
    }
    return range;
  }
  std::vector<Row> UnsavedRows() override {
    std::vector<Row> rows;
    for (const auto& [start, bucket] : unsaved_) {
      Row& row = rows.emplace_back(Encode(bucket));
      row.level = bucket.level;
      row.start = start;
    }
    return rows;
  }
  Row Merge(std::span<const Row> rows) override {
    Contents sum;
    for (const Row& row : rows) sum.Absorb(Decode(row));
    return Encode(sum);
  }
  void EndSave(bool saved) override {
    if (!saved) return;
    unsaved_.clear();
    last_used_ = nullptr;
  }
  bool Shrink() override {
    const size_t before = unsaved_.size();
    while (unsaved_.size() > before / 2 && Coarsen()) {
    }
    return unsaved_.size() < before;
  }

 protected:
  virtual Row Encode(const Contents& contents) = 0;
  // Throws ArchiveError if the row is not one that Encode made.
  virtual Contents Decode(const Row& row) const = 0;

  // Valid until the next call. A time outside the JVM's life gets the nearest bucket.
  Bucket& At(int64_t time_ns) {
    if (last_used_ != nullptr && time_ns >= last_used_->start_ns && time_ns < last_used_->end_ns)
      return *last_used_;
    const int64_t second = SecondOf(time_ns);
    last_used_ = const_cast<Bucket*>(Find(second));
    if (last_used_ != nullptr) return *last_used_;
    // News of the distant past, such as a wait of hours, is coarse from the start.
    int level = 0;
    while (level < kTopLevel && SecondOf(now_ns_) - second > 16 * WidthAt(level + 1)) ++level;
    return *(last_used_ = &Gather(level, second));
  }

  // Replaces the bucket that is finest for its age by one of the next level. Returns false if
  // hardly any are left.
  bool Coarsen() {
    const auto coarseness = [&](const std::pair<const int64_t, Bucket>& entry) {
      const int level = entry.second.level + 1;
      return level > kTopLevel
                 ? 1e30
                 : static_cast<double>(WidthAt(level)) /
                       static_cast<double>(SecondOf(now_ns_) + 1 - FloorAt(level, entry.first));
    };
    if (unsaved_.size() <= 2) return false;
    const auto finest = std::ranges::min_element(unsaved_, {}, coarseness);
    if (finest->second.level == kTopLevel) return false;
    Gather(finest->second.level + 1, finest->first);
    return true;
  }

  int64_t start_ns() const { return start_ns_; }
  int64_t kept_since() const { return archive_ ? archive_->kept_since() : 0; }
  // By their first seconds. They do not overlap.
  std::map<int64_t, Bucket>& unsaved() { return unsaved_; }

 private:
  int64_t SecondOf(int64_t time_ns) const {
    return (std::clamp(time_ns, start_ns_, now_ns_) - start_ns_) / kSecondNs;
  }
  int64_t ToNs(int64_t second) const { return start_ns_ + second * kSecondNs; }

  const Bucket* Find(int64_t second) const {
    const auto at = std::make_reverse_iterator(unsaved_.upper_bound(second));
    return at != unsaved_.rend() && ToNs(second) < at->second.end_ns ? &at->second : nullptr;
  }

  // Makes a bucket, which takes in the finer ones within it.
  Bucket& Gather(int level, int64_t second) {
    const int64_t start = FloorAt(level, second);
    Bucket bucket;
    bucket.level = level;
    bucket.start_ns = ToNs(start);
    bucket.end_ns = ToNs(start + WidthAt(level));
    auto at = unsaved_.lower_bound(start);
    for (; at != unsaved_.end() && at->first < start + WidthAt(level); at = unsaved_.erase(at))
      bucket.Absorb(std::move(at->second));
    last_used_ = nullptr;
    return unsaved_.emplace_hint(at, start, std::move(bucket))->second;
  }

  const int64_t start_ns_;
  const size_t max_buckets_;
  int64_t now_ns_;
  std::map<int64_t, Bucket> unsaved_;
  Bucket* last_used_ = nullptr;
};

// Keeps the `limit` items with the largest `size(item)`, largest first.
template <typename T, typename Size>
void KeepLargest(std::vector<T>& items, T item, size_t limit, Size size) {
  const auto at = std::ranges::upper_bound(items, std::invoke(size, item), std::greater(), size);
  if (at - items.begin() >= static_cast<ptrdiff_t>(limit)) return;
  items.insert(at, std::move(item));
  if (items.size() > limit) items.pop_back();
}

}  // namespace jvmtap::daemon

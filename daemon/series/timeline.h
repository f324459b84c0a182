// Buckets of time that follow each other without gaps, from a JVM's start to now. A bucket starts
// as one second. To stay bounded the timeline merges neighbours, the older the more readily, so
// nothing is lost but resolution. `Contents` has `void Absorb(Contents&& newer)`. Not thread-safe.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace jvmtap::daemon {

inline constexpr int64_t kSecondNs = 1'000'000'000;

// On a JVM's monotonic clock.
struct Interval {
  int64_t length_ns() const { return until_ns - since_ns; }

  int64_t since_ns = 0;
  int64_t until_ns = 0;
};

template <typename Contents>
class Timeline {
 public:
  struct Bucket : Contents {
    int64_t start_ns = 0;
    int64_t end_ns = 0;
  };

  Timeline(int64_t start_ns, size_t max_buckets) : max_buckets_(max_buckets), now_ns_(start_ns) {
    Append(start_ns, 1);
  }

  // Makes buckets up to `now_ns`.
  void Advance(int64_t now_ns) {
    now_ns_ = now_ns;
    while (buckets_.back().end_ns <= now_ns) {
      // After a long silence, the distant part of it is coarse from the start.
      const int64_t start_ns = buckets_.back().end_ns;
      Append(start_ns, std::max<int64_t>(1, (now_ns - start_ns) / kSecondNs / 64));
      if (buckets_.size() > max_buckets_) MergeOnePair();
    }
  }

  // A time outside the timeline gets the nearest bucket.
  size_t IndexAt(int64_t time_ns) const {
    if (time_ns >= buckets_.back().start_ns) return buckets_.size() - 1;
    return std::ranges::upper_bound(buckets_, time_ns, {}, &Bucket::end_ns) - buckets_.begin();
  }
  Bucket& At(int64_t time_ns) { return buckets_[IndexAt(time_ns)]; }
  std::span<Bucket> buckets() { return buckets_; }
  std::span<const Bucket> buckets() const { return buckets_; }

  // Oldest first.
  std::span<const Bucket> Overlapping(Interval range) const {
    const auto first = std::ranges::upper_bound(buckets_, range.since_ns, {}, &Bucket::end_ns);
    return {first,
            std::ranges::lower_bound(first, buckets_.end(), range.until_ns, {}, &Bucket::start_ns)};
  }
  // What those buckets cover; zeros if there are none.
  Interval Covered(Interval range) const {
    const std::span<const Bucket> found = Overlapping(range);
    return found.empty() ? Interval{}
                         : Interval{found.front().start_ns, std::min(found.back().end_ns, now_ns_)};
  }

  // Merges the pair that is shortest for its age. Returns false if only the newest bucket, which is
  // still being filled, and one other are left.
  bool MergeOnePair() {
    if (buckets_.size() <= 2) return false;
    const auto coarseness = [&](size_t i) {
      return static_cast<double>(buckets_[i + 1].end_ns - buckets_[i].start_ns) /
             static_cast<double>(buckets_.back().end_ns - buckets_[i + 1].end_ns);
    };
    size_t best = 0;
    for (size_t i = 1; i + 2 < buckets_.size(); ++i) {
      if (coarseness(i) < coarseness(best)) best = i;
    }
    buckets_[best].end_ns = buckets_[best + 1].end_ns;
    buckets_[best].Absorb(std::move(buckets_[best + 1]));
    buckets_.erase(buckets_.begin() + static_cast<ptrdiff_t>(best) + 1);
    return true;
  }

 private:
  void Append(int64_t start_ns, int64_t seconds) {
    Bucket& bucket = buckets_.emplace_back();
    bucket.start_ns = start_ns;
    bucket.end_ns = start_ns + seconds * kSecondNs;
  }

  size_t max_buckets_;
  int64_t now_ns_;
  std::vector<Bucket> buckets_;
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

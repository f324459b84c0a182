// The count, time and distribution of some waits or pauses. Tallies merge without loss of accuracy.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "jvmtap/v1/jvm.pb.h"

namespace jvmtap {

class Tally {
 public:
  static constexpr int kBins = 960;
  struct Bin {
    uint32_t index;
    double count;
  };
  // Sorted, and only those that are used.
  using Bins = absl::InlinedVector<Bin, 1>;

  Tally() = default;
  Tally(Bins bins, double count, double samples, int64_t total_ns, int64_t max_ns)
      : count_(count),
        samples_(samples),
        total_ns_(total_ns),
        max_ns_(max_ns),
        bins_(std::move(bins)) {}
  // From the figures of a Durations or LockRow.
  Tally(const v1::Histogram& histogram, int64_t total_ns, int64_t max_ns);

  // Time and count are separate, because a wait's time is spread over the seconds that it spans
  // and its count falls where it ends. A sample stands for a fraction of a wait.
  void AddTime(int64_t ns) { total_ns_ += ns; }
  void AddWait(int64_t duration_ns, double count = 1);
  void Add(int64_t duration_ns) {
    AddTime(duration_ns);
    AddWait(duration_ns);
  }
  // A look at a lock with several waiters is a fraction of a sample for each.
  void AddSamples(double samples) { samples_ += samples; }
  void Merge(const Tally& other);
  // Takes in the samples of `other`, its counts times `count_factor`, and `total_ns` for its time.
  void MergeScaled(const Tally& other, double count_factor, int64_t total_ns);

  const Bins& bins() const { return bins_; }
  double count() const { return count_; }
  double samples() const { return samples_; }
  int64_t total_ns() const { return total_ns_; }
  int64_t max_ns() const { return max_ns_; }
  // Within 3.2%; 0 without waits.
  int64_t PercentileNs(double fraction) const;

  v1::Histogram ToHistogram() const;
  size_t heap_bytes() const { return bins_.size() > 1 ? bins_.size() * sizeof(Bin) * 3 / 2 : 0; }

 private:
  void AddToBin(Bin bin);

  double count_ = 0;
  double samples_ = 0;
  int64_t total_ns_ = 0;
  int64_t max_ns_ = 0;
  Bins bins_;
};

v1::Durations ToDurations(const Tally& tally);

}  // namespace jvmtap

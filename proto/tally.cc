#include "proto/tally.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace jvmtap {
namespace {

// Each power of two is cut into 16 bins.
constexpr int kSubBits = 4;

uint32_t BinOf(uint64_t ns) {
  const int shift = std::max(0, static_cast<int>(std::bit_width(ns)) - 1 - kSubBits);
  return (shift << kSubBits) + (ns >> shift);
}

int64_t MiddleOf(uint32_t bin) {
  const int shift = std::max(0, static_cast<int>(bin >> kSubBits) - 1);
  return ((int64_t{bin} - (shift << kSubBits)) << shift) + (int64_t{1} << shift) / 2;
}

}  // namespace

Tally::Tally(const v1::Histogram& histogram, int64_t total_ns, int64_t max_ns)
    : total_ns_(total_ns) {
  for (int i = 0; i < std::min(histogram.middles_ns_size(), histogram.counts_size()); ++i)
    AddWait(std::max<int64_t>(0, histogram.middles_ns(i)), histogram.counts(i));
  max_ns_ = max_ns;
}

void Tally::AddToBin(Bin bin) {
  auto* const at = std::ranges::lower_bound(bins_, bin.index, {}, &Bin::index);
  if (at != bins_.end() && at->index == bin.index) {
    at->count += bin.count;
  } else {
    bins_.insert(at, bin);
  }
}

void Tally::AddWait(int64_t duration_ns, double count) {
  count_ += count;
  max_ns_ = std::max(max_ns_, duration_ns);
  AddToBin({BinOf(duration_ns), count});
}

void Tally::Merge(const Tally& other) { MergeScaled(other, 1, other.total_ns_); }

void Tally::MergeScaled(const Tally& other, double count_factor, int64_t total_ns) {
  count_ += other.count_ * count_factor;
  samples_ += other.samples_;
  total_ns_ += total_ns;
  max_ns_ = std::max(max_ns_, other.max_ns_);
  // Both are sorted, so one pass does.
  auto* at = bins_.begin();
  for (const Bin& bin : other.bins_) {
    while (at != bins_.end() && at->index < bin.index) ++at;
    if (at == bins_.end() || at->index != bin.index) at = bins_.insert(at, {bin.index, 0});
    at->count += bin.count * count_factor;
  }
}

int64_t Tally::PercentileNs(double fraction) const {
  double seen = 0;
  for (const Bin& bin : bins_) {
    seen += bin.count;
    if (seen >= fraction * count_) return std::min(MiddleOf(bin.index), max_ns_);
  }
  return max_ns_;
}

v1::Histogram Tally::ToHistogram() const {
  v1::Histogram histogram;
  for (const Bin& bin : bins_) {
    histogram.add_middles_ns(MiddleOf(bin.index));
    histogram.add_counts(bin.count);
  }
  return histogram;
}

v1::Durations ToDurations(const Tally& tally) {
  v1::Durations out;
  out.set_count(std::llround(tally.count()));
  out.set_total_ns(tally.total_ns());
  out.set_p50_ns(tally.PercentileNs(0.5));
  out.set_p99_ns(tally.PercentileNs(0.99));
  out.set_max_ns(tally.max_ns());
  *out.mutable_histogram() = tally.ToHistogram();
  return out;
}

}  // namespace jvmtap

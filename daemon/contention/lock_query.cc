#include "daemon/contention/lock_query.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "daemon/contention/wait_filter.h"

namespace jvmtap::daemon {
namespace {

class Summation {
 public:
  Summation(const v1::QueryLocksRequest& request, Grouping grouping)
      : filter_(request.filter(), request.scope()),
        grouping_(std::move(grouping)),
        of_reentries_(request.scope() == v1::WAIT_SCOPE_REENTRY) {
    sums_.sampled = of_reentries_ || grouping_.by_owner() || filter_.asks_about_owners();
  }

  void AddBucket(const WaitSums& bucket) {
    for (const auto& [key, tally] : bucket.reentries.map()) AddReentries(key, tally);
    if (of_reentries_) return;
    for (const auto& [key, tally] : bucket.waits.map()) AddExact(key, tally, false);
    for (const Wait& wait : bucket.longest) OfferLongest(wait, false);
    if (!sums_.sampled) return;
    for (const auto& [key, tally] : bucket.blame.map()) AddSampled(key, tally);
  }

  // The range includes its start but not its end.
  void AddRecent(const Wait& wait, std::span<const Share> shares, bool in_progress,
                 int64_t since_ns, int64_t until_ns) {
    if (of_reentries_ || wait.end_ns < since_ns || wait.start_ns >= until_ns) return;
    const bool ends_here = wait.end_ns < until_ns;
    Tally tally;
    tally.AddTime(std::min(wait.end_ns, until_ns) - std::max(wait.start_ns, since_ns));
    if (ends_here) {
      tally.AddWait(wait.duration_ns());
      OfferLongest(WithMainOwner(wait, shares), in_progress);
    }
    AddExact(wait.key, tally, ends_here && in_progress);
    if (!sums_.sampled) return;
    for (const Share& share : shares) {
      Tally part;
      share.AddTo(part, wait, since_ns, until_ns);
      AddSampled(share.KeyFor(wait), part);
    }
  }

  LockSums Finish() && {
    for (const auto& [key, stratum] : strata_) Split(key, stratum);
    return std::move(sums_);
  }

 private:
  struct Stratum {
    LockSum exact;
    // Over all owners, also those that the filter leaves out.
    int64_t sampled_ns = 0;
    double sampled_count = 0;
    absl::flat_hash_map<WaitKey, Tally> by_row;
  };

  // Accounts for the time if it is not in.
  bool Admit(Verdict verdict, const WaitKey& key, int64_t ns) {
    if (verdict == Verdict::kUndecided) sums_.undecided_ns += ns;
    if (verdict == Verdict::kSetAside) sums_.set_aside_ns += ns;
    if (verdict != Verdict::kIn) return false;
    if (key.waiter.name && key.waiter.name->kind == ThreadKind::kPinned) sums_.pinned_ns += ns;
    return true;
  }

  void AddExact(const WaitKey& key, const Tally& tally, bool in_progress) {
    if (!Admit(filter_.OfWait(key), key, tally.total_ns())) return;
    LockSum& sum = strata_[grouping_.Stratum(key)].exact;
    sum.tally.Merge(tally);
    sum.in_progress += in_progress ? 1 : 0;
  }

  void AddSampled(const WaitKey& key, const Tally& tally) {
    if (filter_.OfWait(key) != Verdict::kIn) return;
    const WaitKey stratum_key = grouping_.Stratum(key);
    Stratum& stratum = strata_[stratum_key];
    stratum.sampled_ns += tally.total_ns();
    stratum.sampled_count += tally.count();
    const Verdict verdict = filter_.OfOwner(key);
    if (verdict == Verdict::kUndecided) sums_.undecided_ns += tally.total_ns();
    if (verdict == Verdict::kIn) stratum.by_row[grouping_.Row(stratum_key, key)].Merge(tally);
  }

  void AddReentries(const WaitKey& key, const Tally& tally) {
    const Verdict verdict = std::max(filter_.OfWait(key), filter_.OfOwner(key));
    if (!of_reentries_) {
      sums_.set_aside_ns += verdict == Verdict::kIn ? tally.total_ns() : 0;
    } else if (Admit(verdict, key, tally.total_ns())) {
      sums_.rows[grouping_.Row(grouping_.Stratum(key), key)].tally.Merge(tally);
    }
  }

  void OfferLongest(const Wait& wait, bool in_progress) {
    const auto duration_ns = [](const auto& entry) { return entry.first.duration_ns(); };
    if (sums_.longest.size() == kLongestWaits &&
        wait.duration_ns() <= duration_ns(sums_.longest.back()))
      return;
    if (std::max(filter_.OfWait(wait.key), filter_.OfOwner(wait.key)) != Verdict::kIn) return;
    KeepLargest(sums_.longest, {wait, in_progress}, kLongestWaits, duration_ns);
  }

  void Split(const WaitKey& key, const Stratum& stratum) {
    const Tally& exact = stratum.exact.tally;
    if (exact.total_ns() == 0 && exact.count() == 0) return;
    if (stratum.sampled_ns == 0) {
      WaitKey nobody;
      nobody.holding = Holding::kUnattributed;
      if (!filter_.asks_about_owners()) sums_.rows[grouping_.Row(key, nobody)].Merge(stratum.exact);
      return;
    }
    // A wait that ends in the range may have had other owners before it.
    double sampled_count = stratum.sampled_count;
    for (const auto& [row, tally] : stratum.by_row)
      sampled_count -= tally.total_ns() == 0 ? tally.count() : 0;
    const double count_factor = sampled_count > 0 ? exact.count() / sampled_count : 0;
    // Scaling running totals leaves no remainder.
    int64_t sampled_ns = 0;
    int64_t given_ns = 0;
    for (const auto& [row, tally] : stratum.by_row) {
      if (tally.total_ns() == 0) continue;
      sampled_ns += tally.total_ns();
      const auto due_ns =
          static_cast<int64_t>(__int128_t{exact.total_ns()} * sampled_ns / stratum.sampled_ns);
      sums_.rows[row].tally.MergeScaled(tally, count_factor,
                                        due_ns - std::exchange(given_ns, due_ns));
    }
  }

  WaitFilter filter_;
  Grouping grouping_;
  const bool of_reentries_;
  absl::flat_hash_map<WaitKey, Stratum> strata_;
  LockSums sums_;
};

std::vector<LockSums> SumUpTo(int max_level, const WaitLog& log, std::span<const LockQuery> queries,
                              Interval buckets) {
  std::deque<Summation> summations;
  for (const LockQuery& query : queries) summations.emplace_back(query.request, query.grouping);
  if (buckets.until_ns != 0) {
    log.Read(buckets, max_level, [&](const WaitSums& bucket) {
      for (Summation& summation : summations) summation.AddBucket(bucket);
      return true;
    });
    log.ForEachRecent([&](const Wait& wait, std::span<const Share> shares, bool in_progress) {
      for (Summation& summation : summations)
        summation.AddRecent(wait, shares, in_progress, buckets.since_ns, buckets.until_ns);
    });
  }
  std::vector<LockSums> all;
  for (Summation& summation : summations)
    all.emplace_back(std::move(summation).Finish()).covered = log.Passed(buckets);
  return all;
}

bool ShowsFolding(const LockSums& sums) {
  int64_t all_ns = sums.undecided_ns;
  int64_t folded_ns = sums.undecided_ns;
  for (const auto& [key, sum] : sums.rows) {
    all_ns += sum.tally.total_ns();
    folded_ns += key.detail != Detail::kFull ? sum.tally.total_ns() : 0;
  }
  return folded_ns > all_ns / 50;
}

}  // namespace

void LockSum::Merge(const LockSum& other) {
  tally.Merge(other.tally);
  in_progress += other.in_progress;
}

void LockSum::Describe(v1::LockRow& row) const {
  row.set_count(std::llround(tally.count()));
  row.set_total_ns(tally.total_ns());
  row.set_p50_ns(tally.PercentileNs(0.5));
  row.set_p99_ns(tally.PercentileNs(0.99));
  row.set_max_ns(tally.max_ns());
  row.set_in_progress(in_progress);
  row.set_samples(std::llround(tally.samples()));
}

std::vector<LockSums> SumWaits(const WaitLog& log, std::span<const LockQuery> queries,
                               Interval range) {
  const Interval buckets = log.Buckets(range);
  std::vector<LockSums> all = SumUpTo(kTopLevel, log, queries, buckets);
  // Coarse buckets fold small rows. Where that shows, and the finer ones are few, those are read.
  const int64_t seconds = log.Passed(buckets).length_ns() / kSecondNs;
  if (seconds < WidthAt(1) || seconds > WidthAt(3) || std::ranges::none_of(all, ShowsFolding))
    return all;
  all.clear();
  return SumUpTo(seconds <= WidthAt(2) ? 0 : 1, log, queries, buckets);
}

}  // namespace jvmtap::daemon

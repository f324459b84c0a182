#include "daemon/series/stored_forms.h"

namespace jvmtap::daemon {

void AppendTally(const Tally& tally, store::v1::Tallies& tallies) {
  for (const int64_t integer : {tally.total_ns(), tally.max_ns(), std::ssize(tally.bins())})
    tallies.add_integers(integer);
  tallies.add_reals(tally.count());
  tallies.add_reals(tally.samples());
  for (const Tally::Bin& bin : tally.bins()) {
    tallies.add_integers(bin.index);
    tallies.add_reals(bin.count);
  }
}

Tally TallyReader::Next() {
  const auto next_count = [&] {
    const double count = reals_.Next();
    CheckStored(count >= 0 && count <= 1e15);
    return count;
  };
  const int64_t total_ns = integers_.Next();
  const int64_t max_ns = integers_.Next();
  const int64_t size = integers_.Next();
  const double count = next_count();
  const double samples = next_count();
  CheckStored(size >= 0 && size <= Tally::kBins);
  Tally::Bins bins(size);
  int64_t before = -1;
  for (Tally::Bin& bin : bins) {
    const int64_t index = integers_.Next();
    CheckStored(std::exchange(before, index) < index && index < Tally::kBins);
    bin = {static_cast<uint32_t>(index), next_count()};
  }
  return {std::move(bins), count, samples, total_ns, max_ns};
}

}  // namespace jvmtap::daemon

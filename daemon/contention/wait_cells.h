// Tallies by key, in a table that stays bounded by folding its smallest entries into coarser keys.
#pragma once

#include <cstddef>

#include "absl/container/flat_hash_map.h"
#include "daemon/contention/wait.h"
#include "proto/tally.h"

namespace jvmtap::daemon {

class WaitCells {
 public:
  using Map = absl::flat_hash_map<WaitKey, Tally>;

  WaitCells() = default;
  explicit WaitCells(Map map) : map_(std::move(map)) {}

  // Valid until the next call.
  Tally& At(const WaitKey& key);
  // Takes in all of `other`, and then folds down to the size that old data deserves.
  void Absorb(WaitCells other);

  const Map& map() const { return map_; }
  // An estimate that leaves out the stacks, which are shared.
  size_t Bytes() const;

 private:
  void FoldTo(size_t size);

  Map map_;
};

}  // namespace jvmtap::daemon

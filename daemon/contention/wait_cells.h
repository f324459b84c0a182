// Tallies by key, in a table that stays bounded by folding its smallest entries into coarser keys.
#pragma once

#include <array>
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

  // The cell that is to take `ns` more, which may be a coarser one. Valid until the next call.
  Tally& At(const WaitKey& key, int64_t ns);
  // Takes in all of `other`, and then folds down to the size that old data deserves. While
  // `more_follow` it folds only to stay bounded.
  void Absorb(WaitCells other, bool more_follow);

  const Map& map() const { return map_; }
  // An estimate that leaves out the stacks, which are shared.
  size_t Bytes() const;

 private:
  // What keeps small keys out of one level of detail, once that has been folded.
  struct Gate {
    // The size of the largest cell that was folded.
    int64_t floor_ns = 0;
    // Since a key was last let in.
    int64_t passed_ns = 0;
  };

  void FoldTo(size_t size);

  Map map_;
  // By Detail.
  std::array<Gate, static_cast<size_t>(Detail::kNothing)> gates_;
};

}  // namespace jvmtap::daemon

#include "daemon/contention/wait_cells.h"

#include <algorithm>
#include <vector>

namespace jvmtap::daemon {
namespace {

// Both just fill a hash table's capacity.
constexpr size_t kMaxCells = 7168;
constexpr size_t kMaxMergedCells = 1792;

Party Folded(const Party& party, Detail detail) {
  return detail < Detail::kNoStacks ? Party{0, PoolOf(party.name), party.stack} : Party{};
}

WaitKey Folded(const WaitKey& key, Detail detail) {
  return {detail < Detail::kNothing ? key.lock_class : Interned<LockClass>(),
          detail < Detail::kNoLockIds ? key.lock_hash : 0,
          std::max(key.detail, detail),
          key.holding,
          Folded(key.waiter, detail),
          Folded(key.owner, detail)};
}

}  // namespace

Tally& WaitCells::At(const WaitKey& key) {
  if (map_.size() >= kMaxCells && !map_.contains(key)) FoldTo(kMaxCells * 3 / 4);
  return map_[key];
}

void WaitCells::Absorb(WaitCells other) {
  if (other.map_.size() > map_.size()) std::swap(map_, other.map_);
  for (const auto& [key, tally] : other.map_) map_[key].Merge(tally);
  FoldTo(kMaxMergedCells);
}

void WaitCells::FoldTo(size_t size) {
  for (const Detail detail :
       {Detail::kNoThreads, Detail::kNoLockIds, Detail::kNoStacks, Detail::kNothing}) {
    if (map_.size() <= size) return;
    std::vector<Map::value_type*> cells;
    for (Map::value_type& cell : map_) cells.push_back(&cell);
    // Identities go first and widely, since stacks say more than thread and object numbers do.
    const size_t kept = detail < Detail::kNoStacks ? size / 4 : size * 3 / 4;
    std::ranges::nth_element(cells, cells.begin() + static_cast<ptrdiff_t>(kept), std::greater(),
                             [](const Map::value_type* cell) { return cell->second.total_ns(); });
    Map folded;
    for (size_t i = 0; i < cells.size(); ++i) {
      const auto& [key, tally] = *cells[i];
      folded[i < kept ? key : Folded(key, detail)].Merge(tally);
    }
    map_ = std::move(folded);
  }
}

size_t WaitCells::Bytes() const {
  size_t bytes = map_.capacity() * (sizeof(Map::value_type) + 1);
  for (const auto& [key, tally] : map_) bytes += tally.heap_bytes();
  return bytes;
}

}  // namespace jvmtap::daemon

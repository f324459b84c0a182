#include "daemon/contention/wait_cells.h"

#include <algorithm>
#include <vector>

namespace jvmtap::daemon {
namespace {

// Both just fill a hash table's capacity.
constexpr size_t kMaxCells = 7168;
constexpr size_t kMaxMergedCells = 1792;

constexpr std::array kFolds = {Detail::kNoThreads, Detail::kNoLockIds, Detail::kNoStacks,
                               Detail::kNothing};

void Fold(WaitKey& key, Detail detail) {
  key.detail = std::max(key.detail, detail);
  if (detail >= Detail::kNoLockIds) key.lock_hash = 0;
  if (detail >= Detail::kNothing) key.lock_class = {};
  for (Party* party : {&key.waiter, &key.owner}) {
    party->thread = 0;
    party->name = PoolOf(party->name);
    if (detail >= Detail::kNoStacks) *party = {};
  }
}

}  // namespace

// Most new keys of a table that has folded would soon be folded too, so they go straight to the
// coarser cell. One is let in for each floor's worth of time that does ("sample and hold"): a key
// that deserves a cell thus gets one, and a wait as long as the floor does at once.
Tally& WaitCells::At(const WaitKey& key, int64_t ns) {
  if (gates_[0].floor_ns == 0 && map_.size() < kMaxCells) return map_[key];
  if (const auto found = map_.find(key); found != map_.end()) return found->second;
  WaitKey coarser = key;
  for (size_t level = 0; level < kFolds.size(); ++level) {
    Gate& gate = gates_[level];
    if (ns >= gate.floor_ns - gate.passed_ns) {
      gate.passed_ns = 0;
      break;
    }
    gate.passed_ns += ns;
    Fold(coarser, kFolds[level]);
    if (const auto found = map_.find(coarser); found != map_.end()) return found->second;
  }
  if (map_.size() >= kMaxCells) FoldTo(kMaxCells * 3 / 4);
  return map_[std::move(coarser)];
}

void WaitCells::Absorb(WaitCells other, bool more_follow) {
  if (other.map_.size() > map_.size()) std::swap(map_, other.map_);
  for (auto& [key, tally] : other.map_) {
    const auto [cell, is_new] = map_.try_emplace(key);
    if (is_new) {
      cell->second = std::move(tally);
    } else {
      cell->second.Merge(tally);
    }
  }
  if (!more_follow || map_.size() > 2 * kMaxCells - kMaxMergedCells) FoldTo(kMaxMergedCells);
}

void WaitCells::FoldTo(size_t size) {
  for (size_t level = 0; level < kFolds.size() && map_.size() > size; ++level) {
    std::vector<std::pair<int64_t, Map::iterator>> cells;
    cells.reserve(map_.size());
    for (auto cell = map_.begin(); cell != map_.end(); ++cell)
      cells.emplace_back(cell->second.total_ns(), cell);
    // Identities go first and widely, since stacks say more than thread and object numbers do.
    const size_t kept = kFolds[level] < Detail::kNoStacks ? size / 4 : size * 3 / 4;
    std::ranges::nth_element(cells, cells.begin() + static_cast<ptrdiff_t>(kept), std::greater(),
                             [](const auto& cell) { return cell.first; });
    gates_[level] = {cells[kept].first};
    Map folded(size);
    for (size_t i = 0; i < cells.size(); ++i) {
      auto cell = map_.extract(cells[i].second);
      if (i >= kept) Fold(cell.key(), kFolds[level]);
      const auto placed = folded.insert(std::move(cell));
      if (!placed.inserted) placed.position->second.Merge(placed.node.mapped());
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

// A bounded store of immutable records, with a hash index. Any thread may add and look up without
// blocking. Records are named by their word offset, and 0 means none.
//
// Only Clear removes records. A reader that may overlap with Clear reads garbage but stays in
// bounds; Dictionary tells it afterwards whether that happened.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include "agent/trace/pages.h"

namespace jvmtap::agent {

inline uint64_t MixHash(uint64_t hash, uint64_t word) {
  const auto product =
      static_cast<__uint128_t>(hash ^ word ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

class Arena {
 public:
  // Each record starts with one word of the arena's own: its hash chain.
  static constexpr uint32_t kHeaderWords = 1;

  // `bytes` is rounded down to a power of two.
  explicit Arena(size_t bytes)
      : mask_(std::bit_floor(bytes) / sizeof(uint64_t) - 1),
        words_(mask_ + 1),
        buckets_((mask_ + 1) / 16) {}

  // The words, as a value that a loop can keep in registers.
  struct View {
    uint64_t Load(uint32_t offset) const {
      return words[offset & mask].load(std::memory_order_acquire);
    }
    void Prefetch(uint32_t offset) const { __builtin_prefetch(&words[offset & mask]); }
    // Cut short where it would leave the arena.
    std::span<const std::atomic<uint64_t>> Words(uint32_t offset, uint64_t count) const {
      return {&words[offset & mask], std::min<uint64_t>(count, mask - (offset & mask))};
    }

    const std::atomic<uint64_t>* words;
    size_t mask;
  };
  View view() const { return {&words_[0], mask_}; }

  uint64_t Load(uint32_t offset) const { return view().Load(offset); }
  void Store(uint32_t offset, uint64_t word) {
    words_[offset & mask_].store(word, std::memory_order_release);
  }

  // Room for a record of `words` after the header, or 0 if there is none.
  uint32_t Allocate(uint32_t words) {
    uint32_t used = used_.load(std::memory_order_relaxed);
    do {
      if (used + kHeaderWords + words > mask_) return 0;
    } while (
        !used_.compare_exchange_weak(used, used + kHeaderWords + words, std::memory_order_relaxed));
    return used;
  }

  // Makes a finished record findable, ahead of older ones with the same hash.
  void Publish(uint64_t hash, uint32_t record) {
    std::atomic<uint32_t>& bucket = Bucket(hash);
    uint32_t next = bucket.load(std::memory_order_acquire);
    do {
      Store(record, (hash & kHashTag) | next);
    } while (!bucket.compare_exchange_weak(next, record, std::memory_order_acq_rel));
  }

  // The newest record with this hash for which `matches(record)` holds.
  template <typename Matches>
  uint32_t Find(uint64_t hash, Matches matches) const {
    uint32_t record = Bucket(hash).load(std::memory_order_acquire);
    for (int length = 0; record != 0 && length < kLongestChain; ++length) {
      const uint64_t header = Load(record);
      if (((header ^ hash) & kHashTag) == 0 && matches(record)) return record;
      record = static_cast<uint32_t>(header);
    }
    return 0;
  }

  // No thread may be adding.
  void Clear() {
    buckets_.Clear();
    words_.Clear();
    used_.store(1, std::memory_order_relaxed);
  }

  bool nearly_full() const { return used_.load(std::memory_order_relaxed) > mask_ / 8 * 7; }
  size_t touched_bytes() const {
    const size_t used = used_.load(std::memory_order_relaxed);
    return used == 1 ? 0 : used * sizeof(uint64_t) + buckets_.size() * sizeof(uint32_t);
  }

 private:
  static constexpr uint64_t kHashTag = 0xffffffff00000000;
  static constexpr int kLongestChain = 256;

  std::atomic<uint32_t>& Bucket(uint64_t hash) const {
    return buckets_[hash & (buckets_.size() - 1)];
  }

  size_t mask_;
  Pages<std::atomic<uint64_t>> words_;
  Pages<std::atomic<uint32_t>> buckets_;
  std::atomic<uint32_t> used_{1};
};

}  // namespace jvmtap::agent

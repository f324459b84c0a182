// The agent's totals, declared once. Any thread may add; totals only grow, and the sender subtracts
// to reset them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace jvmtap::agent {

// The first few are added for every event, and share a cache line.
#define JVMTAP_STATISTICS(X)                  \
  X(kObserved, "events_observed")             \
  X(kStacksReused, "stacks_reused")           \
  X(kFramesReused, "frames_reused")           \
  X(kStacksTruncated, "stacks_truncated")     \
  X(kStacksWalked, "stacks_walked")           \
  X(kFramesWalked, "frames_walked")           \
  X(kStacksVerified, "stacks_verified")       \
  X(kStacksWrong, "stacks_wrong")             \
  X(kStacksUnknown, "stacks_unknown")         \
  X(kDroppedNoBuffer, "dropped_no_buffer")    \
  X(kDroppedNoSlot, "dropped_no_slot")        \
  X(kBuffersTaken, "free_queue_takes")        \
  X(kBuffersReturned, "free_queue_returns")   \
  X(kBuffersSubmitted, "flush_queue_submits") \
  X(kBuffersReclaimed, "buffers_reclaimed")   \
  X(kSubmittedBytes, "submitted_bytes")       \
  X(kReclaimedBytes, "reclaimed_bytes")       \
  X(kReclaimNs, "reclaim_time_ns")            \
  X(kSentBytes, "sent_bytes")                 \
  X(kConnections, "connections")              \
  X(kGenerations, "metadata_resets")          \
  X(kOwnerRounds, "owner_sampling_rounds")    \
  X(kOwnerStacks, "owner_stacks_taken")       \
  X(kOwnerStackNs, "owner_stack_time_ns")     \
  X(kCpuNs, "agent_threads_cpu_ns")

enum class Statistic : uint8_t {
#define X(constant, name) constant,
  JVMTAP_STATISTICS(X)
#undef X
};

inline constexpr auto kStatisticNames = std::to_array<std::string_view>({
#define X(constant, name) name,
    JVMTAP_STATISTICS(X)
#undef X
});

class Statistics {
 public:
  void Add(Statistic statistic, uint64_t amount = 1) {
    // Threads have different stacks, which spreads them over the shards.
    const auto stack = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    Shard& shard = shards_[((stack >> 16) * 0x9e3779b97f4a7c15) >> (64 - kShardBits)];
    shard.totals[static_cast<size_t>(statistic)].fetch_add(amount, std::memory_order_relaxed);
  }

  uint64_t Total(Statistic statistic) const {
    uint64_t total = 0;
    for (const Shard& shard : shards_) {
      total += shard.totals[static_cast<size_t>(statistic)].load(std::memory_order_relaxed);
    }
    return total;
  }

 private:
  static constexpr int kShardBits = 5;
  struct alignas(64) Shard {
    std::array<std::atomic<uint64_t>, kStatisticNames.size()> totals{};
  };
  std::array<Shard, 1 << kShardBits> shards_;
};

}  // namespace jvmtap::agent

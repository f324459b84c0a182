// Splits a JVM's RSS by use. The agent measures resident pages by kind of mapping; this divides
// the kinds that several uses share by what the JVM and the allocator say. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// From /proc/self/status.
struct ProcessSizes {
  int64_t rss_bytes = 0;
  int64_t anonymous_bytes = 0;
  int64_t peak_rss_bytes = 0;
  int64_t swap_bytes = 0;
  int64_t huge_page_bytes = 0;
};

// As the wire message MemoryLayout.
struct PageLayout {
  int64_t rss_bytes = 0;
  int64_t heap_bytes = 0;
  int64_t shared_heap_bytes = 0;
  int64_t code_bytes = 0;
  int64_t stack_bytes = 0;
  int64_t arena_bytes = 0;
  int64_t block_bytes = 0;
  int64_t file_copy_bytes = 0;
  std::optional<int64_t> startup_bytes;
  int64_t other_bytes = 0;
  std::string other_allocator;
  std::optional<int64_t> small_free_bytes = {};
};

// As the wire message MallocTotals.
struct AllocatorTotals {
  int64_t arena_used_bytes = 0;
  int64_t arena_free_bytes = 0;
  int64_t block_bytes = 0;
  bool narrow = false;
};

// What the JVM says about itself.
struct JvmSizes {
  std::optional<v1::MemorySummary> tracking;
  std::optional<int64_t> heap_committed_bytes;
  // With the class space.
  int64_t metaspace_bytes = 0;
  int64_t class_space_bytes = 0;
  int64_t direct_bytes = 0;
  int64_t agent_bytes = 0;
  uint32_t java_major = 0;
};

class ResidentAccount {
 public:
  void SetLayout(PageLayout layout) { layout_ = std::move(layout); }
  // `totals` and `jvm` must be of the same moment as the layout.
  void SetAllocatorTotals(const AllocatorTotals& totals, const JvmSizes& jvm);
  // Works out the rows anew from the layout.
  void Divide(const JvmSizes& jvm);
  bool knows_retained() const { return anchor_.has_value(); }
  // False if the agent came into a JVM that was running.
  bool from_jvm_start() const { return !layout_ || layout_->startup_bytes; }

  // The times are left unset.
  v1::ResidentMemory Describe(const ProcessSizes& process, const JvmSizes& jvm);

 private:
  // Resident memory that is neither heap, code, stack nor file.
  struct Pools {
    int64_t metaspace_bytes;
    // The JVM's own mappings.
    int64_t jvm_mapped_bytes;
    // What malloc has, in use or not.
    int64_t malloc_bytes;
  };
  // How malloc's resident memory was divided when the allocator last gave its totals.
  struct Anchor {
    int64_t native_bytes;
    int64_t retained_bytes;
    // What the JVM had from malloc but had not touched.
    int64_t untouched_bytes;
    // The highest figures since.
    int64_t most_jvm_bytes;
    int64_t most_block_bytes;
    int64_t compiler_peak_bytes;
  };

  Pools PoolsOf(const JvmSizes& jvm) const;
  // Returns the JVM's share.
  int64_t DivideMalloc(int64_t pool_bytes, const JvmSizes& jvm);
  void AddNotes(const ProcessSizes& process, const JvmSizes& jvm,
                v1::ResidentMemory& resident) const;

  std::optional<PageLayout> layout_;
  std::optional<Anchor> anchor_;
  std::map<v1::MemoryUse, int64_t> rows_;
};

}  // namespace jvmtap::daemon

#include "daemon/memory/resident_account.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "daemon/memory/memory_uses.h"
#include "daemon/memory/nmt_summary.h"

namespace jvmtap::daemon {
namespace {

// What glibc adds to a block on average: its header, and padding to 16 bytes.
constexpr int64_t kBlockOverheadBytes = 16;

int64_t Between(int64_t bytes, int64_t most_bytes) {
  return std::max<int64_t>(0, std::min(bytes, most_bytes));
}

// Takes as much as there is.
int64_t TakeFrom(int64_t& pool_bytes, int64_t bytes) {
  bytes = Between(bytes, pool_bytes);
  pool_bytes -= bytes;
  return bytes;
}

v1::MemoryCategory Tracked(const JvmSizes& jvm, std::initializer_list<const char*> names) {
  v1::MemoryCategory sum;
  for (const char* name : names) {
    const v1::MemoryCategory& part =
        CategoryOf(jvm.tracking ? *jvm.tracking : v1::MemorySummary::default_instance(), name);
    sum.set_committed_bytes(sum.committed_bytes() + part.committed_bytes());
    sum.set_malloc_bytes(sum.malloc_bytes() + part.malloc_bytes() + part.arena_bytes());
    sum.set_mapped_committed_bytes(sum.mapped_committed_bytes() + part.mapped_committed_bytes());
  }
  return sum;
}

v1::MemoryCategory TrackedGc(const JvmSizes& jvm) { return Tracked(jvm, {"GC", "GCCardSet"}); }

const v1::MemoryCategory& CompilerOf(const JvmSizes& jvm) {
  return jvm.tracking ? CategoryOf(*jvm.tracking, "Compiler")
                      : v1::MemoryCategory::default_instance();
}

int64_t MetaspaceCommitted(const JvmSizes& jvm) {
  return jvm.tracking ? Tracked(jvm, {"Class", "Metaspace"}).mapped_committed_bytes()
                      : jvm.metaspace_bytes;
}

// Tracking also sees what libraries such as Netty take through Unsafe.
int64_t DirectCommitted(const JvmSizes& jvm) {
  return std::max(jvm.direct_bytes, Tracked(jvm, {"Other"}).malloc_bytes());
}

// All that the JVM is known to have from malloc.
int64_t JvmMalloc(const JvmSizes& jvm) {
  if (!jvm.tracking) return jvm.direct_bytes;
  const v1::MemoryCategory& total = jvm.tracking->total();
  // Buffers are counted also while tracking cannot be read. JDK 8 has no category for them.
  const int64_t newer_bytes =
      jvm.java_major > 8 ? DirectCommitted(jvm) - Tracked(jvm, {"Other"}).malloc_bytes() : 0;
  return total.malloc_bytes() + total.arena_bytes() + jvm.tracking->tracking_overhead_bytes() +
         total.malloc_count() * kBlockOverheadBytes + newer_bytes;
}

std::optional<int64_t> CommittedFor(v1::MemoryUse use, const JvmSizes& jvm) {
  if (use == v1::MEMORY_USE_JAVA_HEAP) return jvm.heap_committed_bytes;
  if (use == v1::MEMORY_USE_METASPACE) return MetaspaceCommitted(jvm);
  if (use == v1::MEMORY_USE_DIRECT_BUFFERS) return DirectCommitted(jvm);
  if (!jvm.tracking) return std::nullopt;
  const int64_t code = Tracked(jvm, {"Code"}).mapped_committed_bytes();
  const int64_t stacks = Tracked(jvm, {"Thread"}).mapped_committed_bytes();
  if (use == v1::MEMORY_USE_CODE) return code;
  if (use == v1::MEMORY_USE_THREAD_STACKS) return stacks;
  if (use == v1::MEMORY_USE_GC_STRUCTURES) return TrackedGc(jvm).committed_bytes();
  if (use != v1::MEMORY_USE_OTHER_JVM) return std::nullopt;
  return std::max<int64_t>(0,
                           jvm.tracking->total().committed_bytes() - code - stacks -
                               TrackedGc(jvm).committed_bytes() -
                               Tracked(jvm, {"Java Heap", "Shared class space"}).committed_bytes() -
                               MetaspaceCommitted(jvm) - DirectCommitted(jvm));
}

}  // namespace

ResidentAccount::Pools ResidentAccount::PoolsOf(const JvmSizes& jvm) const {
  int64_t startup = layout_->startup_bytes.value_or(0);
  int64_t other = layout_->other_bytes;
  // Metaspace fills the class space and the one node that it reserved at the start, and then maps
  // more. What it commits it also writes, to within a few pages a class loader.
  const int64_t first_node = jvm.java_major <= 11 ? 8 << 20 : 64 << 20;
  const int64_t committed = MetaspaceCommitted(jvm);
  Pools pools{};
  pools.metaspace_bytes =
      TakeFrom(startup, std::min(committed, jvm.class_space_bytes + first_node));
  pools.metaspace_bytes += TakeFrom(
      other, committed - (layout_->startup_bytes ? jvm.class_space_bytes + first_node : 0));
  pools.malloc_bytes = layout_->other_allocator.empty()
                           ? layout_->arena_bytes + layout_->block_bytes
                           : TakeFrom(other, JvmMalloc(jvm));
  pools.jvm_mapped_bytes =
      layout_->startup_bytes ? startup : TakeFrom(other, TrackedGc(jvm).mapped_committed_bytes());
  return pools;
}

void ResidentAccount::SetAllocatorTotals(const AllocatorTotals& totals, const JvmSizes& jvm) {
  anchor_.reset();
  if (!layout_) return;
  const Pools pools = PoolsOf(jvm);
  if (totals.narrow && pools.malloc_bytes > int64_t{3} << 30) return;
  const int64_t retained =
      Between(layout_->arena_bytes - totals.arena_used_bytes, totals.arena_free_bytes);
  const int64_t used = pools.malloc_bytes - retained;
  const int64_t jvm_bytes = JvmMalloc(jvm);
  // Either side may hold blocks that it has not touched. The JVM does so only for the collector,
  // and some of its first blocks lie among its own mappings.
  const int64_t jvm_least = std::max(
      jvm.direct_bytes, jvm_bytes - TrackedGc(jvm).malloc_bytes() - pools.jvm_mapped_bytes);
  const int64_t native =
      Between(totals.arena_used_bytes + totals.block_bytes - jvm_bytes, used - jvm_least);
  anchor_ = {native,
             retained,
             jvm_bytes - (used - native),
             jvm_bytes,
             layout_->block_bytes,
             CompilerOf(jvm).arena_peak_bytes()};
}

int64_t ResidentAccount::DivideMalloc(int64_t pool_bytes, const JvmSizes& jvm) {
  const int64_t jvm_bytes = JvmMalloc(jvm);
  const int64_t jvm_share =
      TakeFrom(pool_bytes, jvm_bytes - (anchor_ ? anchor_->untouched_bytes : 0));
  std::optional<int64_t> retained = layout_->small_free_bytes;
  if (anchor_ && !retained) {
    // What the JVM has freed since is retained, unless it was unmapped; and what else was unmapped
    // was a library's.
    anchor_->most_jvm_bytes = std::max(anchor_->most_jvm_bytes, jvm_bytes);
    // A compilation can come and go between two readings.
    const v1::MemoryCategory& compiler = CompilerOf(jvm);
    if (std::exchange(anchor_->compiler_peak_bytes, compiler.arena_peak_bytes()) <
        compiler.arena_peak_bytes())
      anchor_->most_jvm_bytes =
          std::max(anchor_->most_jvm_bytes,
                   jvm_bytes - compiler.arena_bytes() + compiler.arena_peak_bytes());
    anchor_->most_block_bytes = std::max(anchor_->most_block_bytes, layout_->block_bytes);
    const int64_t freed =
        (anchor_->most_jvm_bytes - jvm_bytes) - (anchor_->most_block_bytes - layout_->block_bytes);
    const int64_t native = Between(anchor_->native_bytes + freed, anchor_->native_bytes);
    retained = std::min(pool_bytes - native, anchor_->retained_bytes + std::max<int64_t>(0, freed));
  }
  if (retained) rows_[v1::MEMORY_USE_MALLOC_RETAINED] = TakeFrom(pool_bytes, *retained);
  if (layout_->other_allocator.empty())
    rows_[jvm.tracking ? v1::MEMORY_USE_NATIVE_MALLOC : v1::MEMORY_USE_MALLOC] = pool_bytes;
  return jvm_share;
}

void ResidentAccount::Divide(const JvmSizes& jvm) {
  const Pools pools = PoolsOf(jvm);
  rows_ = {{v1::MEMORY_USE_JAVA_HEAP, layout_->heap_bytes + layout_->shared_heap_bytes},
           {v1::MEMORY_USE_METASPACE, pools.metaspace_bytes},
           {v1::MEMORY_USE_CODE, layout_->code_bytes},
           {v1::MEMORY_USE_THREAD_STACKS, layout_->stack_bytes}};
  int64_t from_malloc = DivideMalloc(pools.malloc_bytes, jvm);
  const int64_t untouched = std::max<int64_t>(0, JvmMalloc(jvm) - from_malloc);
  rows_[v1::MEMORY_USE_DIRECT_BUFFERS] = TakeFrom(from_malloc, DirectCommitted(jvm));
  int64_t mapped = pools.jvm_mapped_bytes;
  const int64_t agent = layout_->startup_bytes ? TakeFrom(mapped, jvm.agent_bytes) : 0;
  if (jvm.tracking) {
    const v1::MemoryCategory gc = TrackedGc(jvm);
    rows_[v1::MEMORY_USE_GC_STRUCTURES] =
        TakeFrom(mapped, gc.mapped_committed_bytes() + std::min(untouched, gc.malloc_bytes())) +
        TakeFrom(from_malloc, gc.malloc_bytes() - untouched);
    rows_[v1::MEMORY_USE_OTHER_JVM] = from_malloc + mapped + agent;
    return;
  }
  if (layout_->startup_bytes) rows_[v1::MEMORY_USE_GC_STRUCTURES] = mapped;
  if (layout_->other_allocator.empty()) rows_[v1::MEMORY_USE_MALLOC] += from_malloc;
}

v1::ResidentMemory ResidentAccount::Describe(const ProcessSizes& process, const JvmSizes& jvm) {
  // The JVM's newer figures must not be set against a layout that RSS has left behind.
  if (layout_ && std::abs(process.rss_bytes - layout_->rss_bytes) <= process.rss_bytes / 100)
    Divide(jvm);
  std::map<v1::MemoryUse, int64_t> rows = rows_;
  rows[v1::MEMORY_USE_MAPPED_FILES] = std::max<int64_t>(
      0, process.rss_bytes - process.anonymous_bytes +
             (layout_ ? layout_->file_copy_bytes - layout_->shared_heap_bytes : 0));
  int64_t remainder = process.rss_bytes;
  for (const auto& [use, bytes] : rows) remainder -= bytes;
  rows[v1::MEMORY_USE_REMAINDER] = remainder;

  v1::ResidentMemory resident;
  resident.set_rss_bytes(process.rss_bytes);
  resident.set_peak_rss_bytes(process.peak_rss_bytes);
  resident.set_swap_bytes(process.swap_bytes);
  for (const auto& [use, bytes] : rows) {
    v1::ResidentRow& row = *resident.add_rows();
    row.set_use(use);
    row.set_name(NameOfUse(use));
    row.set_resident_bytes(bytes);
    if (const std::optional<int64_t> committed = CommittedFor(use, jvm))
      row.set_committed_bytes(*committed);
  }
  if (layout_) AddNotes(process, jvm, resident);
  return resident;
}

void ResidentAccount::AddNotes(const ProcessSizes& process, const JvmSizes& jvm,
                               v1::ResidentMemory& resident) const {
  if (!layout_->other_allocator.empty()) {
    resident.add_notes("malloc comes from " + layout_->other_allocator +
                       ", which does not say what native libraries use or what it retains: both "
                       "are in the remainder, or if mapped at the JVM's start, among its rows");
  } else if (layout_->small_free_bytes) {
    resident.add_notes(
        "malloc has so many free blocks that asking about them would stall the application, so "
        "what it retains is estimated from a sample, and free blocks of over 8 KB may count as in "
        "use; --refresh asks if there are under a million");
  } else if (!anchor_) {
    resident.add_notes(
        "malloc has not said how much of its memory is free, so all of it counts as in use");
  }
  if (std::abs(process.rss_bytes - layout_->rss_bytes) > process.rss_bytes / 20)
    resident.add_notes(
        "RSS has moved since the pages were last counted, and the difference is in the remainder");
  if (!layout_->startup_bytes && jvm.tracking)
    resident.add_notes(
        "the agent was attached late, so the figure for GC structures is an upper bound");
  if (jvm.heap_committed_bytes && layout_->shared_heap_bytes > *jvm.heap_committed_bytes * 11 / 10)
    resident.add_notes(
        "this ZGC maps the heap up to three times, and RSS counts each mapping; the container does "
        "not");
  if (process.huge_page_bytes != 0)
    resident.add_notes("explicit huge pages are in use, which RSS leaves out");
}

}  // namespace jvmtap::daemon

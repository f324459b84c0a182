#include "agent/memory/resident_probe.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "agent/memory/free_blocks.h"
#include "agent/probes/process_probe.h"
#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr int64_t kMinuteNs = 60 * kSecondNs;
// Threads that allocate may wait for as long, and a safepoint for them.
constexpr int64_t kLongestAllocatorWalkNs = 10 * kMillisecondNs;
// Each can cost the walk a miss of every cache, which is 100 to 300 ns.
constexpr size_t kMostFreeBlocks = 100'000;
constexpr size_t kMostFreeBlocksOnRequest = 1'000'000;

std::string OtherAllocator() {
  Dl_info allocator{};
  Dl_info libc{};
  void* const only_in_glibc = dlsym(RTLD_DEFAULT, "gnu_get_libc_version");
  if (dladdr(dlsym(RTLD_DEFAULT, "malloc"), &allocator) == 0) return "an unknown library";
  if (only_in_glibc != nullptr && dladdr(only_in_glibc, &libc) != 0 &&
      libc.dli_fbase == allocator.dli_fbase)
    return "";
  const std::string path = allocator.dli_fname;
  return path.substr(path.rfind('/') + 1);
}

// The second number is resident pages.
int64_t ReadRssBytes() {
  const std::string text = ReadSmallFile("/proc/self/statm");
  int64_t pages = 0;
  std::from_chars(text.data() + (text.find(' ') + 1), text.data() + text.size(), pages);
  return pages * static_cast<int64_t>(PageBytes());
}

// struct mallinfo2 and struct mallinfo differ only in the type of their ten numbers.
template <typename Number>
bool AddMallinfo(const char* function, FrameBuilder& totals) {
  const auto read = reinterpret_cast<std::array<Number, 10> (*)()>(dlsym(RTLD_DEFAULT, function));
  if (read == nullptr) return false;
  const std::array<Number, 10> numbers = read();
  protozero::pbf_writer writer = totals.writer();
  writer.add_uint64(fields::MallocTotals::block_bytes, numbers[4]);
  writer.add_uint64(fields::MallocTotals::arena_used_bytes, numbers[7]);
  writer.add_uint64(fields::MallocTotals::arena_free_bytes, numbers[8]);
  writer.add_bool(fields::MallocTotals::narrow, sizeof(Number) < sizeof(uint64_t));
  return true;
}

}  // namespace

ResidentProbe::ResidentProbe(const Internal<Landmarks>& landmarks)
    : landmarks_(landmarks), other_allocator_(OtherAllocator()) {}

void ResidentProbe::NoteJvmStart() {
  startup_ = ReadMappings();
  std::erase_if(startup_, [](const Mapping& mapping) {
    return mapping.kind != Mapping::Kind::kAnonymous &&
           mapping.kind != Mapping::Kind::kInaccessible;
  });
}

// The more RSS has moved, the larger the share of a core that a reading may take: from 0.05% for
// none, to 1% for a JVM that is growing fast.
bool ResidentProbe::IsDue() const {
  const int64_t age_ns = NowNs() - read_ns_;
  if (age_ns < 100 * cost_ns_) return false;
  const int64_t moved_bytes = std::abs(ReadRssBytes() - rss_bytes_);
  if (moved_bytes > rss_bytes_ / 100) return true;
  return age_ns >= 2000 * cost_ns_ && (moved_bytes > 256 << 10 || age_ns >= kMinuteNs);
}

bool ResidentProbe::PassesMark() {
  const int64_t bytes = ReadRssBytes();
  if (bytes < mark_bytes_) return false;
  mark_bytes_ = bytes + std::max<int64_t>(bytes / 100, 4 << 20);
  return true;
}

std::string ResidentProbe::Read(bool in_full, const std::atomic<bool>& stopping,
                                FrameBuilder& frame) {
  const Landmarks* landmarks = landmarks_.get();
  read_ns_ = NowNs();
  rss_bytes_ = ReadRssBytes();
  if (landmarks == nullptr) return landmarks_.why_not;
  CpuMeter cpu;
  cpu.LapNs();
  const std::optional<PageCounts> counts = SurveyPages(
      {landmarks->heap_start(), landmarks->heap_end(), startup_, other_allocator_.empty()},
      &stopping);
  cost_ns_ = cpu.LapNs();
  if (!counts) return "the kernel does not let this process read /proc/self/pagemap";

  namespace field = fields::MemoryLayout;
  FrameBuilder layout;
  protozero::pbf_writer writer = layout.writer();
  writer.add_bytes(field::status, ReadSmallFile("/proc/self/status"));
  writer.add_uint64(field::heap_bytes, counts->heap_bytes);
  writer.add_uint64(field::shared_heap_bytes, counts->shared_heap_bytes);
  writer.add_uint64(field::code_bytes, counts->code_bytes);
  writer.add_uint64(field::stack_bytes, counts->stack_bytes);
  writer.add_uint64(field::arena_bytes, counts->arena_bytes);
  writer.add_uint64(field::block_bytes, counts->block_bytes);
  writer.add_uint64(field::file_copy_bytes, counts->file_copy_bytes);
  if (!startup_.empty()) writer.add_uint64(field::startup_bytes, counts->startup_bytes);
  writer.add_uint64(field::other_bytes, counts->other_bytes);
  writer.add_bytes(field::other_allocator, other_allocator_);
  FrameBuilder memory;
  if (other_allocator_.empty() && (in_full || NowNs() >= allocator_due_ns_))
    AddAllocatorTotals(counts->arenas, in_full, memory);
  if (small_free_bytes_) writer.add_uint64(field::small_free_bytes, *small_free_bytes_);
  memory.AddMessage(fields::MemoryFields::layout, layout);
  frame.AddMessage(fields::AgentFrame::memory, memory);
  return "";
}

// glibc walks each arena's free blocks with that arena locked.
void ResidentProbe::AddAllocatorTotals(std::span<const AddressRange> arenas, bool in_full,
                                       FrameBuilder& memory) {
  CpuMeter cpu;
  cpu.LapNs();
  const FreeBlocks estimate = EstimateFreeBlocks(arenas);
  allocator_due_ns_ = NowNs() + std::max(kMinuteNs, 2000 * cpu.LapNs());
  small_free_bytes_ = estimate.small_bytes;
  if (estimate.count >
      (in_full ? kMostFreeBlocksOnRequest : std::min(kMostFreeBlocks, quick_blocks_)))
    return;

  small_free_bytes_.reset();
  FrameBuilder totals;
  if (AddMallinfo<uint64_t>("mallinfo2", totals) || AddMallinfo<uint32_t>("mallinfo", totals))
    memory.AddMessage(fields::MemoryFields::malloc_totals, totals);
  const int64_t cost_ns = cpu.LapNs();
  const bool is_slow = cost_ns > kLongestAllocatorWalkNs;
  quick_blocks_ = is_slow ? estimate.count / 2 : SIZE_MAX;
  if (!is_slow) allocator_due_ns_ = std::max(allocator_due_ns_, NowNs() + 10'000 * cost_ns);
}

}  // namespace jvmtap::agent

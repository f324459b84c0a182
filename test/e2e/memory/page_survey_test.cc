#include "agent/memory/page_survey.h"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstring>

namespace jvmtap::agent {
namespace {

// Newer kernels keep stacks apart from their neighbours, so a real JVM may never show this.
TEST(PageSurvey, DividesAMappingThatTheKernelHasMerged) {
  constexpr size_t kPart = 16 << 20;
  constexpr size_t kStacks = 64;
  const size_t page = PageBytes();
  // From the bottom: guarded stacks, more than this process has, the last of which runs into a
  // block, a heap and the rest.
  const size_t bytes = kStacks * (page + kPart) + 3 * kPart;
  auto* const base = static_cast<char*>(
      mmap(nullptr, page + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(base, page + bytes, MADV_NOHUGEPAGE);
  char* const block = base + page + kStacks * (page + kPart);
  char* const heap = block + kPart;
  const KnownRanges known{
      reinterpret_cast<uintptr_t>(heap), reinterpret_cast<uintptr_t>(heap + kPart), {}, true};
  for (size_t i = 0; i < kStacks; ++i) mprotect(base + page + i * (page + kPart), page, PROT_NONE);
  reinterpret_cast<size_t*>(block)[1] = kPart | 2;
  const PageCounts before = SurveyPages(known).value();

  std::memset(block - (1 << 20), 1, 1 << 20);
  std::memset(block + page, 1, 2 << 20);
  std::memset(heap, 1, 3 << 20);
  std::memset(heap + kPart, 1, 4 << 20);
  // Pages that are only read are not resident.
  for (size_t i = 0; i < kPart; i += page)
    static_cast<void>(*static_cast<volatile char*>(heap + i));
  const PageCounts after = SurveyPages(known).value();
  EXPECT_NEAR(after.stack_bytes - before.stack_bytes, 1 << 20, 256 << 10);
  EXPECT_NEAR(after.block_bytes - before.block_bytes, 2 << 20, 256 << 10);
  EXPECT_EQ(after.heap_bytes, 3 << 20);
  EXPECT_NEAR(after.other_bytes - before.other_bytes, 4 << 20, 256 << 10);
  munmap(base, page + bytes);
}

}  // namespace
}  // namespace jvmtap::agent

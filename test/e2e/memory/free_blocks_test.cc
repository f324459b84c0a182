#include "agent/memory/free_blocks.h"

#include <gmock/gmock.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <vector>

namespace jvmtap::agent {
namespace {

void ExpectAboutAsManyAsGlibcHas(const char* when) {
  const std::vector<AddressRange> arenas = SurveyPages({0, 0, {}, true}).value().arenas;
  const auto estimate = static_cast<double>(EstimateFreeBlocks(arenas).count);
  const struct mallinfo2 truth = mallinfo2();
  const auto listed = static_cast<double>(truth.ordblks + truth.smblks);
  EXPECT_NEAR(estimate, listed, 30'000 + listed / 4) << when;
}

// Blocks of the first size go to fast lists.
TEST(FreeBlocks, AreEstimatedOnEveryKindOfList) {
  for (const size_t bytes : {40, 200}) {
    SCOPED_TRACE(bytes);
    // Each points to the one before, as in an application's own list.
    std::vector<void*> blocks(1'000'000);
    for (void* before = nullptr; void*& block : blocks) {
      block = std::malloc(bytes);
      *static_cast<void**>(block) = std::exchange(before, block);
    }
    ExpectAboutAsManyAsGlibcHas("all in use");
    std::ranges::shuffle(blocks, std::mt19937(1));
    const auto free_until = [&](size_t left) {
      for (; blocks.size() > left; blocks.pop_back()) std::free(blocks.back());
    };
    free_until(500'000);
    ExpectAboutAsManyAsGlibcHas("half freed");
    free_until(100);
    ExpectAboutAsManyAsGlibcHas("nearly all freed");
    // Setting an option has glibc join its fast blocks.
    mallopt(M_PERTURB, 0);
    ExpectAboutAsManyAsGlibcHas("joined");
    free_until(0);
  }
}

}  // namespace
}  // namespace jvmtap::agent

#include "daemon/footprint/memory_limit.h"

#include <gmock/gmock.h>

#include <list>

namespace jvmtap::daemon {
namespace {

TEST(MemoryLimit, GivesUpOnlyWhatItMustAndSaysWhenThatIsNotEnough) {
  constexpr int64_t kMb = 1 << 20;
  // In small blocks, which malloc keeps when they are freed.
  const auto megabytes = [](size_t count) {
    return std::list<std::string>(count << 8, std::string(4 << 10, 'x'));
  };
  std::list<std::string> spare;
  const int64_t limit = MemoryLimit(0, nullptr).Enforce() * 2 + 60 * kMb;
  MemoryLimit memory(limit, [&] {
    if (spare.empty()) return false;
    spare.resize(spare.size() - std::min<size_t>(spare.size(), 1 << 10));
    return true;
  });

  spare = megabytes(limit / kMb);
  EXPECT_LT(memory.Enforce(), limit * 0.85);
  EXPECT_GT(spare.size(), 30 << 8);
  EXPECT_EQ(memory.fault(), "");

  std::list<std::string> needed = megabytes(limit / kMb);
  EXPECT_GT(memory.Enforce(), limit);
  EXPECT_THAT(memory.fault(), ::testing::HasSubstr("--max-memory"));
  needed.clear();
  memory.Enforce();
  EXPECT_EQ(memory.fault(), "");
}

}  // namespace
}  // namespace jvmtap::daemon

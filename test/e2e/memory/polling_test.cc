// What the agent's readings of memory must not do to the JVM.
#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "test/e2e/memory/leaky_jvm.h"

namespace jvmtap::rig {
namespace {

using Polling = EachJdk;
ON_JDKS_FROM(8, Polling);
using PollingOfOneJdk = OneJdk;

TEST_P(Polling, LeaksNoNativeMemory) {
  const auto jvm = StartLeaks(rig, jdk, {kTracking, "-Xint"});
  const auto blocks_after = [&](int readings) {
    for (int i = 0; i < readings; ++i) FreshResident(rig);
    const v1::MemorySummary summary = MemoryOf(rig).summary();
    return std::ranges::find(summary.categories(), "Internal", &v1::MemoryCategory::name)
        ->malloc_count();
  };
  const int64_t before = blocks_after(1);
  EXPECT_GT(before, 0);
  EXPECT_LT(blocks_after(100) - before, 50);
}

TEST_F(PollingOfOneJdk, LeavesAFragmentedAllocatorAloneAndEstimatesWhatItRetains) {
  const auto jvm = StartLeaks(rig, jdk, {});
  const v1::ResidentMemory before = FreshResident(rig);
  EXPECT_THAT(before.notes(), Not(Contains(HasSubstr("free blocks"))));
  Tell(*jvm, "crumbs 200");
  const v1::ResidentMemory after = FreshResident(rig);
  EXPECT_THAT(after.notes(), Contains(HasSubstr("so many free blocks")));
  EXPECT_LT(after.malloc_time(), before.time() + (after.time() - before.time()) / 2);
  EXPECT_NEAR(RowOf(after, v1::MEMORY_USE_MALLOC_RETAINED).value(), 200 * kMegabyte,
              20 * kMegabyte);
}

TEST_F(PollingOfOneJdk, UnderEpsilonWhichFreesNothingComesOnlyWithGrowth) {
  if (jdk.major < 11) GTEST_SKIP() << "it needs JDK 11";
  const auto jvm = StartLeaks(
      rig, jdk, {kTracking, "-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC", "-Xmx512m"});
  // Under any other collector there would be a summary each second.
  Eventually("a rest", [&] {
    const v1::GetMemoryResponse memory = MemoryOf(rig);
    return memory.has_summary() &&
           (memory.resident().time() - memory.summary().time()).seconds() >= 3;
  });
  Tell(*jvm, "loaders 40");
  Eventually("the classes", [&] {
    return RowOf(MemoryOf(rig).resident(), v1::MEMORY_USE_METASPACE) > 32 * kMegabyte;
  });
}

}  // namespace
}  // namespace jvmtap::rig

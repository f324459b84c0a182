#include <gmock/gmock.h>

#include "daemon/memory/baselines.h"
#include "daemon/memory/nmt_summary.h"

namespace jvmtap::daemon {
namespace {

constexpr char kBefore[] = R"(
Total: reserved=900KB, committed=300KB
-                 Java Heap (reserved=800KB, committed=200KB)
                            (mmap: reserved=800KB, committed=200KB)
-                  Compiler (reserved=100KB, committed=100KB)
)";

constexpr char kAfter[] = R"(
Total: reserved=1843200, committed=1228800
       mmap:   reserved=819200, committed=204800
-                 Java Heap (reserved=819200, committed=204800, readonly=0)
-      Never Heard Of It (reserved=1024000, committed=1024000)
                            (    reserved=5, committed=5)
)";

TEST(Memory, DiffsAcrossScalesAndCategoriesThatComeAndGo) {
  Baselines baselines;
  ASSERT_TRUE(baselines.Add("b", *ParseNmtSummary(kBefore)).ok());
  v1::DiffMemoryResponse diff;
  ASSERT_TRUE(baselines.Diff("b", *ParseNmtSummary(kAfter), diff).ok());
  EXPECT_EQ(diff.total_change().committed_bytes(), 900 << 10);
  std::vector<std::pair<std::string, int64_t>> changes;
  for (const auto& change : diff.changes())
    changes.emplace_back(change.name(), change.committed_bytes() >> 10);
  using testing::Pair;
  EXPECT_THAT(changes, testing::ElementsAre(Pair("Never Heard Of It", 1000), Pair("Compiler", -100),
                                            Pair("Java Heap", 0)));
}

TEST(Memory, AnAnswerThatIsNoSummaryIsQuoted) {
  EXPECT_THAT(ParseNmtSummary("Native memory tracking has been shutdown\n").status().ToString(),
              testing::HasSubstr("has been shutdown"));
}

}  // namespace
}  // namespace jvmtap::daemon

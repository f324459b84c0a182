#include <gmock/gmock.h>

#include "absl/strings/str_replace.h"
#include "daemon/memory/baselines.h"
#include "daemon/memory/collection_record.h"
#include "daemon/memory/growth.h"
#include "daemon/memory/memory_diff.h"
#include "daemon/memory/nmt_file.h"
#include "daemon/memory/nmt_summary.h"
#include "daemon/memory/resident_account.h"
#include "daemon/series/archive.h"

namespace jvmtap::daemon {
namespace {

constexpr int64_t kMb = 1 << 20;

constexpr char kSummaryInKilobytes[] = R"(
Total: reserved=900KB, committed=300KB
-                 Java Heap (reserved=800KB, committed=200KB)
                            (mmap: reserved=800KB, committed=200KB, at peak)
-                  Compiler (reserved=100KB, committed=100KB)
                            (malloc=60KB tag=Compiler #30) (peak=70KB #41)
                            (arena=40KB #6) (at peak)
)";

constexpr char kSummaryInBytes[] = R"(
Total: reserved=1843200, committed=1228800
       mmap:   reserved=819200, committed=204800
-                 Java Heap (reserved=819200, committed=204800, readonly=0)
-      Never Heard Of It (reserved=1024000, committed=1024000)
                            (    reserved=5, committed=5)
)";

constexpr char kDetailReport[] = R"(
Virtual memory map:
[0x0000000000010000 - 0x0000000000020000] reserved 64KB for Code from
    [0x00007f0000000010] reserve()+0x10
	[0x0000000000010000 - 0x0000000000012000] committed 8KB from
            [0x00007f0000000020]
[0x0000000000001000 - 0x0000000000002000] reserved and committed 4KB for Thread Stack
Details:
[0x00007f0000000030]zebra()+0x1
                             ((malloc=9KB tag=GC #2) (at peak))
[0x00007f0000000030]zebra()+0x1
                             (malloc=5KB type=Class #1)
[0x00007f0000000040] ant()+0x1
                             (malloc=7KB type=Symbol #1)
[0x00007f0000000010] reserve()+0x10
                             (reserved=64KB, committed=8KB Type=Code)
)";

TEST(Memory, DiffsAcrossScalesAndCategoriesThatComeAndGo) {
  const v1::MemorySummary change =
      SummaryChange(*ParseNmtSummary(kSummaryInKilobytes), *ParseNmtSummary(kSummaryInBytes));
  EXPECT_EQ(change.total().committed_bytes(), 900 << 10);
  std::vector<std::pair<std::string, int64_t>> changes;
  for (const auto& category : change.categories())
    changes.emplace_back(category.name(), category.committed_bytes() >> 10);
  using testing::Pair;
  EXPECT_THAT(changes, testing::ElementsAre(Pair("Never Heard Of It", 1000), Pair("Compiler", -100),
                                            Pair("Java Heap", 0)));
  EXPECT_EQ(change.categories(1).malloc_count(), -30);
  EXPECT_FALSE(change.categories(2).has_mapped_peak_bytes());
}

TEST(Memory, ReadsEveryFigureOfACategory) {
  EXPECT_EQ(CategoryOf(*ParseNmtSummary(kSummaryInKilobytes), "Compiler").ShortDebugString(),
            "name: \"Compiler\" reserved_bytes: 102400 committed_bytes: 102400 malloc_bytes: 61440 "
            "malloc_count: 30 "
            "arena_bytes: 40960 mapped_reserved_bytes: 0 mapped_committed_bytes: 0 "
            "malloc_peak_bytes: 71680 arena_peak_bytes: 40960");
}

std::string ImportError(const std::string& text) {
  v1::Baseline baseline;
  v1::MemoryDetail detail;
  return std::string(ParseNmtFile(text, baseline, detail).message());
}

TEST(Memory, AFileThatIsNoWholeReportIsRefusedWithTheCause) {
  using testing::HasSubstr;
  const std::string whole = kSummaryInKilobytes;
  std::string utf16 = "\xff\xfe";
  for (const char byte : whole) utf16 += {byte, '\0'};
  EXPECT_EQ(ImportError(utf16), "");
  for (size_t length = 0; length < whole.rfind("(at peak"); ++length) {
    if (whole.substr(length).starts_with(" (at") || whole.substr(length).starts_with("(at"))
      continue;
    EXPECT_NE(ImportError(whole.substr(0, length)), "") << length;
  }
  EXPECT_THAT(ImportError("1:\nNative memory tracking is not enabled\n"),
              HasSubstr("NativeMemoryTracking=summary"));
  EXPECT_THAT(ImportError(whole + whole), HasSubstr("more than one"));
  EXPECT_THAT(ImportError("hello"), HasSubstr("begins \"hello\""));
  EXPECT_THAT(ParseNmtSummary("Native memory tracking has been shutdown\n").status().ToString(),
              HasSubstr("has been shutdown"));
}

TEST(Memory, SortsMergesAndDiffsSites) {
  const auto parse = [](const std::string& report) {
    v1::Baseline baseline;
    v1::MemoryDetail detail;
    EXPECT_TRUE(ParseNmtFile(kSummaryInKilobytes + report, baseline, detail).ok());
    return detail;
  };
  const v1::MemoryDetail detail = parse(kDetailReport);
  v1::DetailQuery query;
  const auto sizes = [&](v1::DetailOrder order) {
    query.set_order(order);
    const v1::MemoryDetail selected = SelectDetail(detail, query);
    std::vector<int64_t> kilobytes;
    for (const v1::MemorySite& site : selected.sites())
      kilobytes.push_back(site.committed_bytes() >> 10);
    for (const v1::MemoryRegion& region : selected.regions())
      kilobytes.push_back(-region.committed_bytes() >> 10);
    return kilobytes;
  };
  using testing::ElementsAre;
  EXPECT_THAT(sizes(v1::DETAIL_ORDER_SITE), ElementsAre(7, 14, 8, -4, -8));
  EXPECT_THAT(sizes(v1::DETAIL_ORDER_SITE_AND_CATEGORY), ElementsAre(7, 5, 9, 8, -4, -8));
  EXPECT_THAT(sizes(v1::DETAIL_ORDER_ADDRESS), ElementsAre(9, 8, 7, 5, -4, -8));
  EXPECT_THAT(sizes(v1::DETAIL_ORDER_UNSPECIFIED), ElementsAre(9, 8, 7, 5, -8, -4));
  query.set_threshold_bytes(8 << 10);
  EXPECT_THAT(sizes(v1::DETAIL_ORDER_UNSPECIFIED), ElementsAre(9, 8, -8));

  const v1::MemoryDetail change = DetailChange(
      detail, parse(absl::StrReplaceAll(kDetailReport, {{"ant", "bee"}, {"9KB", "20KB"}})), {});
  std::vector<int64_t> changes;
  for (const v1::MemorySite& site : change.sites())
    changes.push_back(site.committed_change_bytes() >> 10);
  EXPECT_THAT(changes, ElementsAre(11, -7, 7));
}

// In megabytes a second, of a size that is given in megabytes at each second of uptime.
std::optional<double> TrendOf(int seconds, const std::function<double(double)>& size) {
  std::vector<SizeAt> sizes;
  for (int at = 0; at <= seconds; at += 1 + seconds / 250)
    sizes.push_back({at * kSecondNs, std::llround(size(at) * kMb)});
  const std::optional<Trend> trend = FindTrend(sizes, v1::MEMORY_USE_JAVA_HEAP, 500 * kMb);
  return trend ? std::optional(trend->bytes_per_second / kMb) : std::nullopt;
}

TEST(Memory, SitesTooLargeToSumDoNotDifferFromThemselves) {
  v1::MemoryDetail detail;
  for (int i = 0; i < 2; ++i) detail.add_sites()->set_reserved_bytes(int64_t{1} << 50);
  EXPECT_THAT(DetailChange(detail, detail, {}).sites(), testing::IsEmpty());
}

TEST(Memory, ADamagedBaselineIsRefusedAndNotServedInPart) {
  Documents documents;
  v1::Baseline baseline;
  baseline.set_label("before");
  ASSERT_EQ(Baselines(documents).Add(baseline, {}), absl::OkStatus());
  const auto [key, bytes] = documents.WithPrefix("").front();
  documents.Put(key, bytes + "\xff");
  EXPECT_THROW(Baselines(documents).List(), ArchiveError);
}

TEST(Memory, GrowthIsFoundUnderWarmUpAndSawTeeth) {
  const auto warm_up = [](double at) { return 300 * (1 - std::exp(-at / 20)); };
  const auto teeth = [](double at) { return std::fmod(at, 170) * 2; };
  EXPECT_NEAR(TrendOf(16, [](double at) { return 4 * at; }).value(), 4, 0.01);
  EXPECT_NEAR(TrendOf(7200, [&](double at) { return warm_up(at) + teeth(at) + at / 20; }).value(),
              0.05, 0.01);
  EXPECT_NEAR(TrendOf(200, [](double at) { return 5 * std::max(0.0, at - 180); }).value(), 5, 1);
  for (int seconds = 200; seconds < 4000; seconds += 37) {
    EXPECT_FALSE(TrendOf(seconds, warm_up)) << seconds;
    EXPECT_FALSE(TrendOf(seconds, [&](double at) { return warm_up(at) + teeth(at); })) << seconds;
    EXPECT_FALSE(TrendOf(seconds, [](double at) { return at < 190 ? 100 : 400; })) << seconds;
  }
  EXPECT_FALSE(TrendOf(100, [](double at) { return 5 * std::min(at, 50.0); }));
}

TEST(Memory, TimeLeftIsToTheFirstLimit) {
  const auto time_left = [](HeapRoom heap) {
    v1::GetMemoryResponse reply;
    for (const v1::MemoryUse use :
         {v1::MEMORY_USE_JAVA_HEAP, v1::MEMORY_USE_METASPACE, v1::MEMORY_USE_MAPPED_FILES}) {
      reply.add_growth()->set_use(use);
      reply.mutable_growth()->rbegin()->set_bytes_per_second(5);
    }
    reply.mutable_container()->set_limit_bytes(2000);
    reply.mutable_container()->set_used_bytes(1500);
    reply.mutable_container()->set_page_cache_bytes(500);
    SetTimeLeft(heap, reply);
    return std::pair(reply.limit(), reply.time_left().seconds());
  };
  using testing::Pair;
  EXPECT_THAT(time_left({9000, 9000}), Pair(v1::MEMORY_LIMIT_CONTAINER, 100));
  EXPECT_THAT(time_left({9000, 100}), Pair(v1::MEMORY_LIMIT_CONTAINER, 180));
  EXPECT_THAT(time_left({300, 100}), Pair(v1::MEMORY_LIMIT_JAVA_HEAP, 60));
}

TEST(Memory, AnotherAllocatorsShareStaysInTheRemainder) {
  PageLayout layout;
  layout.rss_bytes = 100 * kMb;
  layout.startup_bytes = 0;
  layout.other_bytes = 100 * kMb;
  layout.other_allocator = "libjemalloc.so.2";
  ResidentAccount account;
  account.SetLayout(layout);
  JvmSizes jvm;
  jvm.direct_bytes = 30 * kMb;
  const v1::ResidentMemory resident = account.Describe({100 * kMb, 100 * kMb}, jvm);
  std::map<v1::MemoryUse, int64_t> rows;
  for (const v1::ResidentRow& row : resident.rows()) rows[row.use()] = row.resident_bytes() / kMb;
  EXPECT_EQ(rows[v1::MEMORY_USE_DIRECT_BUFFERS], 30);
  EXPECT_EQ(rows[v1::MEMORY_USE_REMAINDER], 70);
  EXPECT_FALSE(rows.contains(v1::MEMORY_USE_MALLOC) ||
               rows.contains(v1::MEMORY_USE_MALLOC_RETAINED));
  EXPECT_THAT(resident.notes(), testing::Contains(testing::HasSubstr("libjemalloc.so.2")));
}

TEST(Memory, OnlyAFinishedOldCycleProvesThatObjectsLive) {
  CollectionRecord record;
  int64_t time_ns = 0;
  for (const char* kind : {"Young Mark Start (Major)", "Young Mark End", "Young Mark Start",
                           "Young Mark End", "Old Mark End"}) {
    v1::GcPause pause;
    pause.set_kind(kind);
    record.Add(time_ns += 10, pause);
  }
  EXPECT_EQ(record.MarkedBeforeNs(49), 0);
  EXPECT_EQ(record.MarkedBeforeNs(50), 10);
}

}  // namespace
}  // namespace jvmtap::daemon

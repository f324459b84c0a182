#include <re2/re2.h>

#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "test/e2e/memory/leaky_jvm.h"

namespace jvmtap::rig {
namespace {

std::string Jcmd(const Jdk& jdk, const Process& jvm, const Words& command) {
  return OutputOf(Join({jdk.Tool("jcmd"), absl::StrCat(jvm.pid())}, command));
}

v1::GetBaselineResponse BaselineOf(const Rig& rig, const std::string& label) {
  v1::GetBaselineRequest request;
  request.set_label(label);
  return rig.Call<v1::GetBaselineResponse>(request);
}

std::string Save(const ScratchDirectory& dir, const std::string& name, const std::string& text) {
  std::ofstream(dir.path() + "/" + name) << text;
  return dir.path() + "/" + name;
}

// Each category of jcmd's text, in kilobytes, must be in the summary. In a diff the figure is the
// signed one that follows a size, if any.
void ExpectCategories(const std::string& text, const v1::MemorySummary& summary, bool is_diff,
                      bool exactly) {
  const RE2 heading(
      R"(\n(?:Total: |- +([A-Za-z ]+) \()reserved=(\d+)KB *([+-]\d+)?K?B?, committed=(\d+)KB *([+-]\d+)?)");
  re2::StringPiece rest(text);
  std::array<std::string, 4> figures;
  int count = 0;
  for (std::string name; RE2::FindAndConsume(&rest, heading, &name, figures.data(), &figures[1],
                                             &figures[2], &figures[3]);
       ++count) {
    const auto found = std::ranges::find(summary.categories(), name, &v1::MemoryCategory::name);
    const v1::MemoryCategory category = name.empty() ? summary.total()
                                        : found != summary.categories().end()
                                            ? *found
                                            : v1::MemoryCategory();
    const auto kilobytes = [&](int at) {
      return std::strtoll(figures[is_diff ? at + 1 : at].c_str(), nullptr, 10);
    };
    // Producing a report takes memory itself, in these categories.
    const bool moves = RE2::FullMatch(name, "|Internal|Arena Chunk|Native Memory Tracking|Thread");
    const int64_t tolerance = exactly ? 0 : moves ? 6 * kMegabyte : 64 << 10;
    EXPECT_NEAR(category.reserved_bytes(), kilobytes(0) * 1024, tolerance) << name;
    EXPECT_NEAR(category.committed_bytes(), kilobytes(2) * 1024, tolerance) << name;
  }
  EXPECT_GE(count, 10);
}

using SiteSizes = std::multiset<std::pair<int64_t, int64_t>>;

// Of the sites of malloc with a megabyte or more: their kilobytes and blocks.
SiteSizes LargeSitesIn(const std::string& text) {
  re2::StringPiece rest = re2::StringPiece(text).substr(text.find("Details:"));
  SiteSizes sizes;
  for (int64_t kilobytes = 0, blocks = 0;
       RE2::FindAndConsume(&rest, R"(\(malloc=(\d{4,})KB [^#]*#(\d+))", &kilobytes, &blocks);) {
    if (kilobytes >= 2048) sizes.emplace(kilobytes, blocks);
  }
  return sizes;
}

SiteSizes LargeSitesIn(const v1::MemoryDetail& detail) {
  SiteSizes sizes;
  for (const v1::MemorySite& site : detail.sites()) {
    const int64_t kilobytes = (site.committed_bytes() + 512) / 1024;
    if (site.kind() == v1::SITE_KIND_MALLOC && kilobytes >= 2048)
      sizes.emplace(kilobytes, site.count());
  }
  return sizes;
}

class Baselines : public EachJdk {};
ON_JDKS_FROM(8, Baselines);

TEST_P(Baselines, EqualJcmdsSummaryDetailAndDiff) {
  const auto jvm = StartLeaks(
      rig, jdk,
      {"-XX:NativeMemoryTracking=detail", "-Xint", "-Xcheck:jni", "-Xms128m", "-Xmx128m"});
  Tell(*jvm, "direct 1");
  Jcmd(jdk, *jvm, {"VM.native_memory", "baseline"});
  ASSERT_EQ(rig.Cli({"memory", "baseline", "before", "--detail"}).err, "");
  Tell(*jvm, "direct 64");
  ASSERT_EQ(rig.Cli({"memory", "baseline", "Leaks", "after", "--detail"}).err, "");
  const std::string jcmd_diff = Jcmd(jdk, *jvm, {"VM.native_memory", "detail.diff"});
  const std::string jcmd = Jcmd(jdk, *jvm, {"VM.native_memory", "detail"});

  const v1::GetBaselineResponse after = BaselineOf(rig, "after");
  ExpectCategories(jcmd, after.baseline().summary(), false, false);
  EXPECT_THAT(jcmd,
              HasSubstr(absl::StrCat("(classes #", after.baseline().summary().class_count(), ")")));
  EXPECT_THAT(jcmd, ::testing::ContainsRegex(absl::StrCat(
                        "threads? #", after.baseline().summary().thread_count(), "\\)")));
  EXPECT_EQ(LargeSitesIn(after.detail()), LargeSitesIn(jcmd));
  EXPECT_THAT(LargeSitesIn(jcmd),
              Contains(::testing::Pair(::testing::Ge(64 << 10), ::testing::Ge(64))));
  for (const v1::MemoryRegion& region : after.detail().regions()) {
    EXPECT_TRUE(RE2::PartialMatch(
        jcmd, absl::StrCat("0x", absl::Hex(region.address(), absl::kZeroPad16),
                           " - \\w+\\] reserved (and committed )?", region.reserved_bytes() / 1024,
                           "KB for ", region.category())))
        << region.DebugString();
  }
  const auto heap =
      std::ranges::find(after.detail().regions(), "Java Heap", &v1::MemoryRegion::category);
  ASSERT_NE(heap, after.detail().regions().end());
  EXPECT_EQ(heap->committed_bytes(), 128 * kMegabyte);

  v1::DiffMemoryRequest request;
  request.set_label("before");
  request.set_to_label("after");
  const auto diff = rig.Call<v1::DiffMemoryResponse>(request);
  ExpectCategories(jcmd_diff, diff.summary_change(), true, false);
  const v1::MemorySite& site = diff.detail().sites(0);
  EXPECT_EQ(site.category(), jdk.major == 8 ? "Internal" : "Other");
  EXPECT_TRUE(RE2::PartialMatch(
      jcmd_diff, absl::StrCat("malloc=", site.committed_bytes() / 1024, "KB [^#\n]*\\+",
                              site.committed_change_bytes() / 1024, "KB[^#\n]*#", site.count(),
                              " \\+", site.count_change(), "\\)")))
      << site.DebugString();

  // The same text, which leaves no room for a difference.
  const ScratchDirectory dir;
  const std::string windows = "\xef\xbb\xbf$ jcmd app VM.native_memory detail\r\n" +
                              absl::StrReplaceAll(jcmd, {{"\n", "  \r\n"}});
  ASSERT_EQ(rig.Cli({"memory", "import", Save(dir, "saved.txt", windows)}).err, "");
  const v1::GetBaselineResponse saved = BaselineOf(rig, "saved");
  ExpectCategories(jcmd, saved.baseline().summary(), false, true);
  EXPECT_EQ(LargeSitesIn(saved.detail()), LargeSitesIn(jcmd));
  for (const size_t length :
       {size_t{900}, jcmd.find("Virtual memory map") + 999, jcmd.find("Details:") + 999})
    EXPECT_THAT(rig.Cli({"memory", "import", Save(dir, "cut.txt", jcmd.substr(0, length))}).err,
                HasSubstr("cut off"));
  EXPECT_THAT(rig.Cli({"memory", "import", Save(dir, "diff.txt", jcmd_diff)}).err,
              HasSubstr("output of a diff"));
  EXPECT_EQ(jvm->Finish(), 0);
  // JDK 8 warns about its own loading of a library.
  if (jdk.major > 8) {
    EXPECT_THAT(jvm->out(), Not(HasSubstr("WARNING")));
  }
}

class BaselinesOfOneJdk : public OneJdk {};

TEST_F(BaselinesOfOneJdk, AreListedComparedAndDeleted) {
  const auto old = StartLeaks(rig, jdk, {kTracking}, "old");
  const auto jvm = StartLeaks(rig, jdk, {kTracking}, "new");
  const auto csv = [&](const Words& words) {
    return rig.Cli(Join(Join({"memory"}, words), {"--format", "csv"})).out;
  };
  const auto direct_change = [&](const Words& words) {
    int64_t bytes = -kMegabyte;
    RE2::PartialMatch(csv(words), R"(\ndirect buffers,\d+,(-?\d+),)", &bytes);
    return std::llround(static_cast<double>(bytes) / kMegabyte);
  };
  Eventually("the automatic baseline",
             [&] { return csv({"list", "new"}).find("\nstartup,") != std::string::npos; });
  ASSERT_EQ(rig.Cli({"memory", "baseline", "new", "a", "--classes"}).err, "");
  for (const char* command : {"direct 32", "heap 10"}) Tell(*jvm, command);
  ASSERT_EQ(rig.Cli({"memory", "baseline", "new", "b", "--classes", "--no-gc"}).err, "");
  Tell(*jvm, "direct 8");
  EXPECT_EQ(direct_change({"diff", "new", "a", "b"}), 32);
  EXPECT_EQ(direct_change({"diff", "new", "b"}), 8);
  EXPECT_EQ(direct_change({"diff", "new", "--since", "1h"}), 40);
  EXPECT_EQ(direct_change({"new", "--against", "old"}), 40);
  EXPECT_EQ(direct_change({"diff", "old", "b", "--against", "new"}), -32);
  EXPECT_THAT(csv({"diff", "new", "a", "b", "--show", "classes"}),
              HasSubstr(",327,327,Leaks$Order"));
  EXPECT_THAT(csv({"list", "new"}), ::testing::ContainsRegex("\na,.*classes.*\nb,"));

  EXPECT_THAT(rig.Cli({"memory", "baseline", "new", "a"}).err, HasSubstr("already a baseline"));
  EXPECT_THAT(rig.Cli({"memory", "show", "new", "a", "--show", "sites"}).err,
              HasSubstr("--detail"));
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_EQ(direct_change({"diff", "new", "a"}), 40);
  EXPECT_EQ(rig.Cli({"memory", "delete", "new", "a"}).exit_status, 0);
  EXPECT_THAT(rig.Cli({"memory", "diff", "new", "a"}).err,
              HasSubstr("no baseline 'a': there are "));
}

TEST_F(BaselinesOfOneJdk, FilesAreComparedWithoutAnyJvm) {
  const ScratchDirectory dir;
  for (const int megabytes : {10, 25}) {
    const std::string sizes = absl::StrCat("reserved=64MB, committed=", megabytes, "MB");
    const std::string text =
        absl::StrCat("Total: ", sizes, "\n-   Java Heap (", sizes, ")\n  (mmap: ", sizes, ")\n");
    ASSERT_EQ(
        rig.Cli({"memory", "import", Save(dir, absl::StrCat("at", megabytes, ".txt"), text)}).err,
        "");
  }
  EXPECT_THAT(rig.Cli({"memory", "diff", "at10", "at25"}).out,
              ::testing::ContainsRegex("Java Heap +25.0 MB +\\+15.0 MB"));
  EXPECT_THAT(rig.Cli({"memory", "import", dir.path() + "/none"}).err, HasSubstr("No such file"));
}

}  // namespace
}  // namespace jvmtap::rig

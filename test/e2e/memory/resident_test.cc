#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "test/e2e/memory/leaky_jvm.h"

namespace jvmtap::rig {
namespace {

using google::protobuf::util::TimeUtil;

// From the kernel's other account, which walks the page tables.
int64_t KernelRss(const Process& jvm) {
  int64_t kilobytes = 0;
  RE2::PartialMatch(ReadFile(absl::StrCat("/proc/", jvm.pid(), "/smaps_rollup")), R"(Rss: +(\d+))",
                    &kilobytes);
  return kilobytes << 10;
}

// 200 MB of a kind must go to its row, and no other row may move by a tenth of that.
void ExpectLeakIn(const Rig& rig, Process& jvm, const std::string& kind, v1::MemoryUse use) {
  const v1::ResidentMemory before = FreshResident(rig);
  Tell(jvm, kind + " 200");
  const v1::ResidentMemory after = FreshResident(rig);
  int64_t sum = 0;
  for (const v1::ResidentRow& row : after.rows()) {
    const int64_t change = row.resident_bytes() - RowOf(before, row.use()).value();
    EXPECT_NEAR(change, row.use() == use ? 200 * kMegabyte : 0, 20 * kMegabyte)
        << kind << " in " << row.name();
    if (row.use() == use)
      std::printf("%s: %+.1f MB in %s\n", kind.c_str(), static_cast<double>(change) / kMegabyte,
                  row.name().c_str());
    sum += row.resident_bytes();
  }
  EXPECT_TRUE(RowOf(after, use)) << kind;
  EXPECT_EQ(sum, after.rss_bytes());
  EXPECT_NEAR(sum, KernelRss(jvm), 8 * kMegabyte);
}

class Resident : public EachJdk {};
ON_SOME_JDKS_FROM(8, Resident);

TEST_P(Resident, EachLeakGoesToItsRow) {
  const auto jvm = StartLeaks(rig, jdk, {kTracking, "-Xms400m", "-Xmx400m", "-Xmn8m", "-Xss2m"});
  ExpectLeakIn(rig, *jvm, "heap", v1::MEMORY_USE_JAVA_HEAP);
  ExpectLeakIn(rig, *jvm, "direct", v1::MEMORY_USE_DIRECT_BUFFERS);
  ExpectLeakIn(rig, *jvm, "threads", v1::MEMORY_USE_THREAD_STACKS);
  ExpectLeakIn(rig, *jvm, "malloc", v1::MEMORY_USE_NATIVE_MALLOC);
  ExpectLeakIn(rig, *jvm, "loaders", v1::MEMORY_USE_METASPACE);
  ExpectLeakIn(rig, *jvm, "fragment", v1::MEMORY_USE_MALLOC_RETAINED);
  ExpectLeakIn(rig, *jvm, "mmap", v1::MEMORY_USE_REMAINDER);
}

TEST_P(Resident, IsCoarserWithoutTrackingAndOutlivesTheJvm) {
  const auto jvm = StartLeaks(
      rig, jdk, {"-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:MaxDirectMemorySize=1g"});
  ExpectLeakIn(rig, *jvm, "direct", v1::MEMORY_USE_DIRECT_BUFFERS);
  ExpectLeakIn(rig, *jvm, "malloc", v1::MEMORY_USE_MALLOC);
  ExpectLeakIn(rig, *jvm, "loaders", v1::MEMORY_USE_METASPACE);
  EXPECT_THAT(rig.Cli({"memory", "baseline", "b", "--detail"}).err,
              HasSubstr("NativeMemoryTracking=detail"));
  jvm->Signal(SIGKILL);
  jvm->Finish();
  rig.Settled();
  const Outcome shown = rig.Cli({"memory", "--format", "csv"});
  EXPECT_THAT(shown.out, ::testing::ContainsRegex("\ndirect buffers,2[01][0-9]{7},"));
  EXPECT_THAT(shown.err, HasSubstr("start the JVM with -XX:NativeMemoryTracking=summary"));
}

class MemoryOfOneJdk : public OneJdk {};

TEST_F(MemoryOfOneJdk, EveryCollectorsHeapIsFound) {
  if (jdk.major < 17) GTEST_SKIP() << "it needs ZGC";
  for (const std::string collector : {"Serial", "Parallel", "Z", "Shenandoah"}) {
    const auto jvm = StartLeaks(
        rig, jdk,
        {"-XX:+Use" + collector + "GC", "-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", kTracking},
        collector);
    const v1::ResidentMemory resident = FreshResident(rig, collector);
    // Before it became generational, ZGC mapped the heap three times.
    EXPECT_GE(RowOf(resident, v1::MEMORY_USE_JAVA_HEAP), 120 * kMegabyte) << collector;
    EXPECT_LE(RowOf(resident, v1::MEMORY_USE_JAVA_HEAP), (collector == "Z" ? 384 : 128) * kMegabyte)
        << collector;
    EXPECT_NEAR(RowOf(resident, v1::MEMORY_USE_REMAINDER).value(), 0, 5 * kMegabyte) << collector;
  }
}

// These share a test, with the limit on what polling allocates, because each takes 20 s.
TEST_F(MemoryOfOneJdk, SteadyLeaksGrowAndTheDemoServiceDoesNot) {
  if (jdk.major < 11) GTEST_SKIP() << "the shop needs JDK 11";
  const ScratchDirectory base;
  const auto shop = rig.Java(jdk, {kTracking, "-Xmx256m", "Shop", base.path(), "300"});
  Process customers({jdk.Tool("java"), "-cp", WorkloadClassPath(), "Customers", shop->Await("port"),
                     "4", LongRun() ? "90" : "20"});
  const auto leaks = StartLeaks(rig, jdk, {kTracking, "-Xmx1g", "-Xmn8m"});
  Tell(*leaks, "malloc 8 steadily");
  Tell(*leaks, "heap 5 steadily");
  std::map<int, std::unique_ptr<Process>> idle;
  for (const Jdk& each : SomeJdks())
    idle[each.major] =
        StartLeaks(rig, each, {kTracking, "-XX:+UseSerialGC", "-XX:-UseTLAB"}, "idle");
  const auto allocated = [](Process& jvm) {
    jvm.Say("used 0");
    return static_cast<double>(jvm.AwaitNumber("used"));
  };
  const absl::Time start = absl::Now();
  std::map<int, double> allocated_before;
  for (const auto& [major, jvm] : idle) allocated_before[major] = allocated(*jvm);
  v1::GetMemoryResponse leaking;
  const absl::Time end = absl::Now() + absl::Seconds(LongRun() ? 90 : 20);
  for (bool found = false; !found || absl::Now() < end; absl::SleepFor(absl::Milliseconds(500))) {
    const v1::GetMemoryResponse healthy = MemoryOf(rig, "Shop");
    ASSERT_THAT(healthy.growth(), ::testing::IsEmpty()) << rig.Cli({"memory", "Shop"}).out;
    if (found) continue;
    leaking = MemoryOf(rig, "Leaks");
    const auto rises_by = [&](int place, double megabytes) {
      return std::abs(leaking.growth(place).bytes_per_second() / kMegabyte / megabytes - 1) < 0.2;
    };
    // The first rates rest on few readings, so one stale reading shows in them.
    found = leaking.growth_size() >= 2 &&
            ((rises_by(0, 8) && rises_by(1, 5)) || absl::Now() > end + absl::Seconds(10));
    ASSERT_LT(absl::Now(), end + kPatience) << rig.Cli({"memory", "Leaks"}).out;
    if (found)
      std::printf("both leaks were found after %d s\n",
                  static_cast<int>(leaking.jvm().uptime().seconds()));
    if (found) leaks->Finish();
  }
  for (const auto& [major, jvm] : idle) {
    const double bytes = allocated(*jvm) - allocated_before[major];
    const double rate = bytes / absl::ToDoubleSeconds(absl::Now() - start);
    std::printf("JDK %d: the agent allocates %.0f bytes/s in the heap\n", major, rate);
    EXPECT_THAT(rate, ::testing::AllOf(::testing::Gt(1000), ::testing::Lt(10'000))) << major;
  }
  ASSERT_EQ(leaking.growth_size(), 2);
  EXPECT_EQ(leaking.growth(0).use(), v1::MEMORY_USE_NATIVE_MALLOC);
  EXPECT_NEAR(leaking.growth(0).bytes_per_second(), 8 * kMegabyte, 2 * kMegabyte);
  EXPECT_EQ(leaking.growth(1).use(), v1::MEMORY_USE_JAVA_HEAP);
  EXPECT_NEAR(leaking.growth(1).bytes_per_second(), 5 * kMegabyte, 1.5 * kMegabyte);
  if (leaking.limit() != v1::MEMORY_LIMIT_CONTAINER) {
    const int64_t seconds =
        TimeUtil::DurationToSeconds(leaking.time_left() + leaking.jvm().uptime());
    EXPECT_NEAR(seconds, 1024.0 / 5, 75);
  }

  const v1::ResidentMemory resident = FreshResident(rig, "Shop");
  std::printf("%s", rig.Cli({"memory", "Shop", "--show", "resident"}).out.c_str());
  EXPECT_LT(std::abs(RowOf(resident, v1::MEMORY_USE_REMAINDER).value()), resident.rss_bytes() / 20);
  EXPECT_THAT(rig.Cli({"memory", "diff", "Shop", "startup"}).out, HasSubstr("from 'startup'"));
}

class FullHeap : public EachJdk {};
ON_SOME_JDKS_FROM(8, FullHeap);

TEST_P(FullHeap, IsLeftAlone) {
  // Together, because each must be watched for some seconds.
  std::map<std::string, std::array<std::unique_ptr<Process>, 2>> pairs;
  for (const std::string collector : {"Serial", "Parallel", "G1"}) {
    if (!LongRun() && collector == "Parallel") continue;
    const Words options = {kTracking, "-XX:+Use" + collector + "GC", "-Xms64m", "-Xmx64m",
                           "-XX:+ExitOnOutOfMemoryError"};
    pairs[collector] = {
        StartLeaks(rig, jdk, options, collector),
        std::make_unique<Process>(
            Join(Join({jdk.Tool("java"), "-cp", WorkloadClassPath()}, options), LeaksArguments()))};
    pairs[collector][1]->Await("ready");
  }
  const auto full_collections = [](Process& jvm) {
    jvm.Say("collections 0");
    const int64_t count = jvm.AwaitNumber("full");
    jvm.Await("ready");
    return count;
  };
  std::map<Process*, int64_t> when_full;
  for (auto& [collector, pair] : pairs) {
    for (const auto& jvm : pair) {
      full_collections(*jvm);
      Tell(*jvm, "crowd 3800");
      when_full[jvm.get()] = full_collections(*jvm);
    }
  }
  for (auto& [name, pair] : pairs) {
    const std::string& collector = name;
    Eventually("RSS that is newer than the stale summary", [&] {
      const v1::GetMemoryResponse memory = MemoryOf(rig, collector);
      return !memory.stale().empty() && memory.resident().time() - memory.summary().time() >
                                            TimeUtil::SecondsToDuration(LongRun() ? 12 : 2);
    });
    EXPECT_THAT(rig.Cli({"memory", collector}).err, HasSubstr("heap is nearly full"));
    EXPECT_THAT(rig.Cli({"memory", "baseline", collector, "a", "--classes"}).err,
                HasSubstr("heap is nearly full"));
    // Readings on command must not allocate either.
    for (int i = 0; i < (LongRun() ? 50 : 5); ++i) FreshResident(rig, collector);
    EXPECT_LE(full_collections(*pair[0]) - when_full[pair[0].get()],
              full_collections(*pair[1]) - when_full[pair[1].get()])
        << collector;
    std::printf("%s: %d full collections with the agent, %d without\n", collector.c_str(),
                static_cast<int>(full_collections(*pair[0])),
                static_cast<int>(full_collections(*pair[1])));
    EXPECT_EQ(pair[0]->Finish(), 0);
    EXPECT_EQ(pair[1]->Finish(), 0);
  }
}

TEST_P(FullHeap, IsKnownDespiteEmptySurvivorSpacesAndItsBuffersAreStillCounted) {
  const auto jvm = StartLeaks(rig, jdk,
                              {kTracking, "-XX:+UseParallelGC", "-XX:-UseAdaptiveSizePolicy",
                               "-Xms64m", "-Xmx64m", "-Xmn32m", "-XX:SurvivorRatio=2"});
  const int64_t before = RowOf(FreshResident(rig), v1::MEMORY_USE_DIRECT_BUFFERS).value_or(0);
  Tell(*jvm, "stuff 2000");
  Tell(*jvm, "direct 30");
  Eventually("the stale summary", [&] { return !MemoryOf(rig).stale().empty(); });
  EXPECT_NEAR(RowOf(FreshResident(rig), v1::MEMORY_USE_DIRECT_BUFFERS).value_or(0) - before,
              30 * kMegabyte, kMegabyte);
  AwaitPrinted(rig, {"memory"}, "metaspace and the code cache are not renewed");
}

}  // namespace
}  // namespace jvmtap::rig

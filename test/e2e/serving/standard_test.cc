#include "test/e2e/serving/ports.h"

namespace jvmtap::rig {
namespace {

Samples BeansOf(Process& jvm) {
  jvm.Say("beans");
  Samples beans;
  for (const absl::string_view entry : absl::StrSplit(jvm.Await("beans"), ';', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(entry, '=');
    beans[parts.first] = std::stod(parts.second);
  }
  jvm.Await("ready");
  return beans;
}

// The two are read at different moments, and asking the beans allocates, compiles and runs.
double ToleranceOf(const std::string& key, double value) {
  const auto has = [&](const char* pattern) { return RE2::PartialMatch(key, pattern); };
  if (has("memory.*(used|committed).*(Code|Metaspace|Class|nonheap)"))
    return 0.05 * value + (64 << 10);
  if (has("memory.*used.*(heap|Eden|ZHeap|Shenandoah)")) return 4 << 20;
  if (has("virtual")) return 0.02 * value;
  if (has("cpu_seconds|compilation")) return 0.05 * value + 0.05;
  // The beans' clock starts a little earlier in a pause, and counts in milliseconds.
  if (has("seconds_sum")) return 0.2 * value + 0.02;
  if (has("open_fds")) return 2;
  return has("start_time") ? 0.002 : 0;
}

// Empty if every standard series agrees with its bean.
std::string Disagreements(const Samples& scraped, const Samples& beans) {
  std::string text;
  for (const auto& [key, value] : scraped) {
    if (key.starts_with("jvmtap_") || key == "process_resident_memory_bytes") continue;
    const auto bean = beans.find(key);
    if (bean == beans.end() || std::abs(value - bean->second) > ToleranceOf(key, value)) {
      text += key + " is " + std::to_string(value) + ", not " +
              (bean == beans.end() ? "absent" : std::to_string(bean->second)) + "\n";
    }
  }
  return text;
}

class StandardMetrics : public ::testing::TestWithParam<Jdk> {};

TEST_P(StandardMetrics, AgreeWithTheBeans) {
  const Jdk& jdk = GetParam();
  if (!LongRun() && jdk.major != Jdks().back().major && jdk.major != Jdks().front().major)
    GTEST_SKIP() << "only with --long";
  Words collectors = {"G1"};
  if (LongRun()) {
    collectors = Join(collectors, {"Parallel", "Serial"});
    collectors =
        Join(collectors, jdk.major < 17 ? Words{"ConcMarkSweep"} : Words{"Z", "Shenandoah"});
  }
  for (const std::string& collector : collectors) {
    SCOPED_TRACE(collector);
    Rig rig(kWithHttp);
    const auto jvm =
        StartScraped(rig, jdk,
                     {"-XX:+Use" + collector + "GC", "-XX:-UseDynamicNumberOfCompilerThreads",
                      "-XX:+IgnoreUnrecognizedVMOptions"});
    for (const char* command : {"beans", "keep 10", "gc", "churn 200", "deadlock"})
      Tell(*jvm, command);
    std::string differences;
    Samples scraped;
    EXPECT_NO_THROW(Eventually("agreement", [&] {
      const Samples beans = BeansOf(*jvm);
      rig.Settled();
      differences = Disagreements(scraped = Scrape(rig), beans);
      return differences.empty() && scraped.contains("jvm_threads_state/BLOCKED");
    })) << differences;
    EXPECT_EQ(scraped["jvm_threads_deadlocked"], 2);
    EXPECT_GE(scraped["jvm_buffer_pool_used_bytes/direct"], 3 << 20);
    EXPECT_GT(scraped["jvm_memory_used_bytes/heap"], 10 << 20);
    EXPECT_GT(scraped["jvm_classes_currently_loaded"], 400);
    EXPECT_EQ(SumOf(scraped, "jvm_runtime_info"), 1);
    if (collector != "Shenandoah") {
      EXPECT_GT(SumOf(scraped, "jvm_gc_collection_seconds_count"), 1);
    }
    if (collector == "G1") {
      EXPECT_GT(scraped["jvm_memory_pool_used_bytes/G1 Old Gen"], 9 << 20);
    }
    int64_t resident_kb = 0;
    RE2::PartialMatch(ReadFile("/proc/" + std::to_string(jvm->pid()) + "/status"),
                      R"(VmRSS:\s*(\d+))", &resident_kb);
    EXPECT_NEAR(scraped["process_resident_memory_bytes"] / 1024, resident_kb, 0.1 * resident_kb);
  }
}
ON_JDKS_FROM(8, StandardMetrics);

}  // namespace
}  // namespace jvmtap::rig

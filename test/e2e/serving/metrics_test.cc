#include <csignal>
#include <random>

#include "daemon/metrics/top_counters.h"
#include "test/e2e/serving/ports.h"

namespace jvmtap::rig {
namespace {

TEST(Metrics, StayUnderTheCapAndNeverGoBackwards) {
  constexpr size_t kCap = 150;
  Rig rig(Join(kWithHttp, {"--max-series", std::to_string(kCap), "--jvm-metrics=off"}));
  const auto jvm = StartScraped(rig, Jdks().back());
  Samples highest;
  int waits = 0;
  Samples last;
  for (int round = 0; round < 3; ++round) {
    Tell(*jvm, absl::StrCat("classes ", 1 + 10 * round, " ", 1 << (3 * round)));
    waits += 10;
    const int64_t exact = rig.Locks({}).total().count();
    ASSERT_GE(exact, waits);
    last = ScrapeUntil(rig, "the waits", [&](Samples& now) {
      EXPECT_LE(std::ranges::count_if(now,
                                      [](const auto& sample) {
                                        return !RE2::PartialMatch(sample.first,
                                                                  "daemon|build|agents");
                                      }),
                kCap);
      for (const auto& [key, value] : now) {
        EXPECT_TRUE(key.starts_with("jvmtap_")) << key;
        if (!RE2::PartialMatch(key, "^\\w+_(total|sum|count|bucket)(/|$)")) continue;
        EXPECT_GE(value, std::exchange(highest[key], value)) << key;
      }
      return now["jvmtap_lock_wait_seconds_count"] >= exact;
    });
  }
  const v1::LockRow total = rig.Locks({}).total();
  EXPECT_EQ(last["jvmtap_lock_wait_seconds_count"], total.count());
  EXPECT_NEAR(last["jvmtap_lock_wait_seconds_sum"], total.total_ns() / 1e9, 1e-6);
  // Of the last ten, one whose thread is descheduled as it blocks is timed from later on.
  const auto slow =
      std::ranges::count_if(rig.Locks({v1::LOCK_KEY_LOCK_CLASS}).rows(),
                            [](const v1::LockRow& row) { return row.max_ns() > 60'000'000; });
  EXPECT_GT(slow, 0);
  EXPECT_GE(last["jvmtap_lock_wait_seconds_count"] - last["jvmtap_lock_wait_seconds_bucket/0.05"],
            slow);
  // Series that have left the top set keep their part.
  EXPECT_NEAR(SumOf(highest, "jvmtap_lock_class_wait_seconds_total"), total.total_ns() / 1e9, 1e-6);
  EXPECT_NEAR(SumOf(highest, "jvmtap_lock_owner_wait_seconds_total"), total.total_ns() / 1e9, 1e-6);
  EXPECT_LT(SumOf(last, "jvmtap_lock_class_waits_total"), total.count());
  EXPECT_GT(last["jvmtap_lock_class_waits_total/other"], 0);
  EXPECT_EQ(last["jvmtap_series_dropped"], 0);

  jvm->Signal(SIGKILL);
  last = ScrapeUntil(rig, "the end",
                     [](Samples& now) { return now["jvmtap_jvm_state/vanished"] == 1; });
  EXPECT_EQ(last.at("jvmtap_agents"), 0);
  EXPECT_FALSE(last.contains("jvmtap_heap_used_bytes"));
}

TEST(Metrics, TopCountersLoseAndRepeatNothing) {
  using daemon::TopCounters;
  std::mt19937 random(::testing::UnitTest::GetInstance()->random_seed());
  TopCounters counters("other");
  std::map<std::string, int64_t> latest;
  int64_t added = 0;
  // Less than the hour for which a key is remembered.
  for (int64_t second = 1; second < 3500; second += 5) {
    TopCounters::Amounts increases;
    for (int i = 0; i < 10; ++i)
      increases[std::to_string(random() % 30 + second / 500 * 10)].ns += random() % 1000;
    for (const auto& [key, amount] : increases) added += amount.ns;
    const size_t limit = 10 + random() % 5;
    counters.Add(increases, {}, limit, second * 1'000'000'000);
    ASSERT_LE(counters.Shown().size(), limit + 1);
    for (const auto& [key, amount] : counters.Shown())
      ASSERT_GE(amount.ns, std::exchange(latest[key], amount.ns));
  }
  EXPECT_GT(latest.size(), 30);
  for (const auto& [key, ns] : latest) added -= ns;
  EXPECT_EQ(added, 0);
}

TEST(Http, HealthTellsOfAFaultAndStaysUp) {
  const ScratchDirectory dir;
  ReplaceFile(dir.path() + "/file", "");
  Rig rig(Join(kWithHttp, {"--data-dir", dir.path() + "/file/data", "--max-memory", "1Gi"}));
  const Page health = Get(UrlOf(rig, "/healthz"));
  EXPECT_EQ(health.status, 200);
  EXPECT_THAT(health.body, HasSubstr("\nhistory: "));
  const Samples samples = Scrape(rig);
  EXPECT_EQ(samples.at("jvmtap_daemon_faults"), 1);
  EXPECT_EQ(samples.at("jvmtap_daemon_max_memory_bytes"), 1 << 30);
  if (const char* grpcurl = std::getenv("JVMTAP_GRPCURL")) {
    EXPECT_THAT(OutputOf({grpcurl, "-plaintext", "-d", R"({"service": "history"})",
                          "unix://" + rig.dir() + "/api.sock", "grpc.health.v1.Health/Check"}),
                HasSubstr("NOT_SERVING"));
  }
}

TEST(Http, RefusesWhatItDoesNotServeAndGoesOn) {
  Rig rig(kWithHttp);
  const std::string url = UrlOf(rig, "/healthz");
  EXPECT_EQ(Get(UrlOf(rig, "/metric")).status, 404);
  EXPECT_EQ(Get(url, {"-X", "POST"}).status, 405);
  EXPECT_EQ(Get(url, {"-H", "X-Long: " + std::string(9000, 'x')}).status, 431);
  EXPECT_EQ(Get("https://" + AddressOf(rig, "HTTP") + "/healthz").status, 0);
  EXPECT_THAT(Get(url, {"--head"}).body, HasSubstr("Content-Length: 3"));
  EXPECT_EQ(OutputOf({"curl", "-s", "--noproxy", "*", "-w", "%{num_connects}", url, url}),
            "ok\n1ok\n0");
  const Outcome second = RunToEnd(
      {Installed("bin/jvmtapd"), "--dir", rig.dir() + "/second", "--http", AddressOf(rig, "HTTP")},
      {kNoDiscovery});
  EXPECT_THAT(second.err, HasSubstr("Address already in use"));
}

}  // namespace
}  // namespace jvmtap::rig

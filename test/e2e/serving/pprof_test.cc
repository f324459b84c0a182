#include "jvmtap/v1/memory.pb.h"
#include "test/e2e/serving/ports.h"

namespace jvmtap::rig {
namespace {

class Pprof : public ::testing::Test {
 protected:
  // The cumulative value of each function, by `go tool pprof -top`.
  std::map<std::string, double> Top(const std::string& path, const Words& options) {
    const std::string text = OutputOf(
        Join(Join({"env", "HOME=" + home.path(), "go", "tool", "pprof", "-top", "-nodefraction=0"},
                  options),
             {UrlOf(rig, "/debug/pprof/" + path)}));
    std::map<std::string, double> functions;
    re2::StringPiece rest(text);
    double value = 0;
    for (std::string name;
         RE2::FindAndConsume(&rest, R"(% +\S+% +([\d.]+)\w* +\S+% +(.+))", &value, &name);)
      functions[name] = value;
    return functions;
  }

  const Jdk jdk = Jdks().back();
  Rig rig{kWithHttp};
  ScratchDirectory home;
};

TEST_F(Pprof, MutexNamesTheOwnerAndBlockTheWaiter) {
  const auto other = StartScraped(rig, jdk, {}, "name=other");
  const auto jvm = StartScraped(rig, jdk, {}, "name=my shop");
  v1::QueryLocksRequest planted = OfClass("*Ledger");
  planted.set_jvm("my shop");
  int waits = 0;
  Eventually("an owner sample", [&] {
    Tell(*jvm, "contend 500");
    ++waits;
    return OwnerShare(rig.Locks({v1::LOCK_KEY_OWNER_STACK}, planted), "Scraped.hoard") > 0.7;
  });
  const double waited_ms = rig.Locks({}, planted).total().total_ns() / 1e6;
  const Words ledger = {"-unit=ms", "-tagfocus=lock_class=Ledger"};
  auto mutex = Top("mutex?jvm=my%20shop", ledger);
  EXPECT_GT(mutex["Scraped.hoard"], 0.7 * waited_ms);
  EXPECT_FALSE(mutex.contains("Scraped.queueUp"));
  auto block = Top("block?jvm=my+shop", ledger);
  EXPECT_NEAR(block["Scraped.queueUp"], waited_ms, 1);
  EXPECT_FALSE(block.contains("Scraped.hoard"));
  EXPECT_TRUE(block.contains("Scraped$$Lambda.run"));
  EXPECT_EQ(Top("block?jvm=my+shop", {"-sample_index=contentions"})["Scraped.queueUp"], waits);

  // Two threads that wait all the time wait two seconds in each second.
  Tell(*other, "deadlock");
  ScrapeUntil(rig, "a wait of some seconds", [](Samples& now) {
    return now["jvmtap_lock_class_wait_seconds_total/java.lang.Object"] > 3;
  });
  EXPECT_NEAR(Top("block?jvm=other", {"-unit=ms", "-seconds=2"})["Scraped.dine"], 4000, 600);

  EXPECT_THAT(Get(UrlOf(rig, "/debug/pprof/mutex")).body, HasSubstr("several JVMs"));
  EXPECT_EQ(Get(UrlOf(rig, "/debug/pprof/mutex?jvm=absent")).status, 404);
  EXPECT_EQ(Get(UrlOf(rig, "/debug/pprof/mutex?jvm=other&seconds=soon")).status, 400);
  EXPECT_EQ(Get(UrlOf(rig, "/debug/pprof/mutex?jvm=other"), {"-H", "Host: rebound.test"}).status,
            403);
}

TEST_F(Pprof, HeapNamesWhatKeepsMemory) {
  if (jdk.major < 11) GTEST_SKIP() << "heap sampling needs JDK 11";
  const auto jvm = StartScraped(rig, jdk);
  rig.Settled();
  EXPECT_EQ(Get(UrlOf(rig, "/debug/pprof/heap")).status, 409);
  v1::SampleAllocationsRequest request;
  request.set_kind(v1::ALLOCATION_KIND_HEAP);
  request.mutable_duration()->set_seconds(120);
  rig.Call<v1::SampleAllocationsResponse>(request);
  for (const char* command : {"churn 200", "keep 60", "gc"}) Tell(*jvm, command);
  Eventually("the kept memory", [&] {
    auto in_use = Top("heap", {"-unit=MB"});
    return in_use["Scraped.keep"] > 35 && in_use["Scraped.keep"] < 90 &&
           in_use["Scraped.churn"] < 10;
  });
  EXPECT_NEAR(Top("heap", {"-unit=MB", "-sample_index=alloc_space"})["Scraped.churn"], 200, 70);
}

}  // namespace
}  // namespace jvmtap::rig

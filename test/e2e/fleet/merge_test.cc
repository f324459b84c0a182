#include <gmock/gmock.h>
#include <google/protobuf/util/time_util.h>

#include <random>

#include "client/fleet/lock_sum.h"
#include "client/fleet/outliers.h"
#include "client/fleet/selection.h"

namespace jvmtap::fleet {
namespace {

using google::protobuf::util::TimeUtil;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

v1::QueryLocksResponse WaitsIn(const std::string& frame_class, const std::vector<int64_t>& waits) {
  Tally tally;
  for (const int64_t ns : waits) tally.Add(ns);
  v1::QueryLocksResponse reply;
  reply.mutable_range();
  v1::LockRow& row = *reply.mutable_total();
  row.set_count(std::ssize(waits));
  row.set_total_ns(tally.total_ns());
  row.set_max_ns(tally.max_ns());
  *row.mutable_histogram() = tally.ToHistogram();
  (*reply.add_rows() = row).mutable_waiter()->mutable_frame()->set_class_name(frame_class);
  return reply;
}

TEST(LockSum, GivesThePercentilesOfAllWaitsTogether) {
  std::mt19937 random(testing::UnitTest::GetInstance()->random_seed());
  LockSum sum;
  std::vector<int64_t> all;
  // Busy JVMs with short waits and idle ones with long waits, where means of percentiles are far
  // off.
  for (int jvm = 1; jvm <= 20; ++jvm) {
    std::lognormal_distribution<double> length(10 + (jvm / 2.0), 1);
    std::vector<int64_t> waits(20'000 / (jvm * jvm));
    std::ranges::generate(waits, [&] { return std::llround(length(random)); });
    sum.Add(WaitsIn("Shop$$Lambda$" + std::to_string(jvm) + "/0x0001", waits));
    all.insert(all.end(), waits.begin(), waits.end());
  }
  std::ranges::sort(all);
  const auto truth = [&](size_t percent) {
    return static_cast<double>(all[((all.size() * percent) + 99) / 100 - 1]);
  };
  const v1::QueryLocksResponse result = sum.Result(10);
  ASSERT_EQ(result.rows_size(), 1);
  for (const v1::LockRow& row : {result.total(), result.rows(0)}) {
    EXPECT_EQ(row.count(), all.size());
    EXPECT_EQ(row.total_ns(), std::reduce(all.begin(), all.end()));
    EXPECT_EQ(row.max_ns(), all.back());
    EXPECT_NEAR(row.p50_ns(), truth(50), truth(50) * 0.05);
    EXPECT_NEAR(row.p99_ns(), truth(99), truth(99) * 0.05);
  }
}

TEST(LockSum, KeepsTotalsWhenRowsOverflow) {
  LockSum sum(2);
  for (const char* name : {"A", "B", "C", "D", "A", "E"}) sum.Add(WaitsIn(name, {100}));
  const v1::QueryLocksResponse result = sum.Result(2);
  EXPECT_EQ(result.row_count(), 3);
  EXPECT_EQ(result.total().total_ns(), 600);
  ASSERT_EQ(result.rows_size(), 2);
  EXPECT_TRUE(result.rows(0).folded());
  EXPECT_EQ(result.rows(0).count(), 3);
  EXPECT_EQ(result.rows(1).waiter().frame().class_name(), "A");
}

std::vector<int64_t> OutliersAmong(const std::multimap<std::string, int64_t>& jvms) {
  v1::FleetReport report;
  for (const auto& [name, value] : jvms) {
    v1::FleetMember& member = *report.add_members();
    member.mutable_jvm()->set_name(name);
    (*member.mutable_figures())["x"] = value;
  }
  report.add_members();
  MarkOutliers("x", 10, report);
  std::vector<int64_t> found;
  for (const v1::FleetMember& member : report.members()) {
    if (member.outliers().contains("x")) found.push_back(member.figures().at("x"));
  }
  return found;
}

TEST(Outliers, AreJudgedAmongPeers) {
  EXPECT_THAT(OutliersAmong(
                  {{"a", 20}, {"a", 21}, {"a", 22}, {"a", 90}, {"b", 900}, {"b", 950}, {"b", 990}}),
              ElementsAre(90));
  EXPECT_THAT(OutliersAmong({{"a", 20}, {"b", 21}, {"c", 90}}), ElementsAre(90));
  EXPECT_THAT(OutliersAmong({{"a", 0}, {"a", 0}, {"a", 9}}), IsEmpty()) << "too small to matter";
  EXPECT_THAT(OutliersAmong({{"a", 10}, {"a", 100}, {"a", 300}}), IsEmpty()) << "all differ";
  EXPECT_THAT(OutliersAmong({{"a", 1}, {"a", 1000}}), IsEmpty());
}

TEST(LabelSelector, NeedsEveryTerm) {
  v1::Jvm jvm;
  jvm.mutable_labels()->insert({{"app", "shop"}, {"url", "a:b=c"}});
  const auto matches = [&](const std::vector<std::string>& texts) {
    return LabelSelector::Parse(texts)->Matches(jvm);
  };
  EXPECT_TRUE(matches({"app=shop", "app:shop, url", "zone!=a", "url:a:b=c", "app == shop"}));
  for (const char* text : {"app=sho", "app!=shop", "zone", "zone=", "app=shop,zone=a"})
    EXPECT_FALSE(matches({text})) << text;
  for (const char* text : {"", "=shop", "app in (a,b)", "a=b,"})
    EXPECT_FALSE(LabelSelector::Parse({text}).ok()) << text;
}

TEST(KeepRunsIn, DropsRunsOutsideTheRangeOrReplacedOnes) {
  const auto run = [](const char* id, int64_t start, int64_t end, v1::JvmState state) {
    v1::Jvm jvm;
    jvm.set_id(id);
    jvm.set_name(id, 1);
    jvm.set_state(state);
    jvm.mutable_start_time()->set_seconds(start);
    jvm.mutable_uptime()->set_seconds(end - start);
    return jvm;
  };
  const auto kept = [&](int64_t since, int64_t until) {
    std::vector jvms = {run("a1", 10, 20, v1::JVM_STATE_VANISHED),
                        run("b1", 15, 25, v1::JVM_STATE_EXITED),
                        run("a2", 30, 50, v1::JVM_STATE_RUNNING)};
    v1::TimeRange range;
    if (since != 0) *range.mutable_since() = TimeUtil::SecondsToTimestamp(since);
    if (until != 0) *range.mutable_until() = TimeUtil::SecondsToTimestamp(until);
    KeepRunsIn(range, jvms);
    std::string ids;
    for (const v1::Jvm& jvm : jvms) ids += jvm.id();
    return ids;
  };
  EXPECT_EQ(kept(0, 0), "b1a2");
  EXPECT_EQ(kept(18, 0), "a1b1a2");
  EXPECT_EQ(kept(26, 0), "a2");
  EXPECT_EQ(kept(0, 22), "a1b1");
}

}  // namespace
}  // namespace jvmtap::fleet

#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

using testing::ElementsAre;
using testing::Pair;
using wire::v1::HOLDING_HAND_OVER;
using wire::v1::HOLDING_OWNED;

class Blame : public Scripted {
 protected:
  // Each row's owner frame or holding, and its milliseconds.
  std::vector<std::pair<std::string, int64_t>> ByOwner(const v1::QueryLocksRequest& request = {}) {
    const v1::QueryLocksResponse reply = Query({v1::LOCK_KEY_OWNER_FRAME}, request);
    std::vector<std::pair<std::string, int64_t>> rows;
    for (const v1::LockRow& row : reply.rows()) {
      rows.emplace_back(
          row.owner().has_frame() ? row.owner().frame().method() : v1::Holding_Name(row.holding()),
          row.total_ns() / kMs);
    }
    return rows;
  }

  int DeadlockCount() {
    v1::ListDeadlocksResponse reply;
    EXPECT_EQ(calls.Call(v1::ListDeadlocksRequest(), reply), absl::OkStatus());
    return reply.deadlocks_size();
  }
};

TEST_F(Blame, SplitsTheExactTimeInTheProportionsOfTheSamples) {
  agent.Sample({{1, 0, 10 * kMs}, {2, 0, 10 * kMs}}, HOLDING_OWNED, 9, "app/A.slow", 3 * kMs);
  agent.Sample({{1, 0, 20 * kMs}}, HOLDING_OWNED, 9, "", 3 * kMs);
  agent.Sample({{1, 0, 30 * kMs}}, HOLDING_HAND_OVER, 0, "", kMs);
  agent.Ended({1, 0, 80 * kMs});
  agent.Ended({2, 0, 20 * kMs});
  agent.Ended({3, 0, 7 * kMs, "app/B.b", 2, wire::v1::WAIT_KIND_LOCK});
  for (const int64_t now_seconds : {1, 100}) {
    agent.Send(now_seconds * kSecondNs);
    EXPECT_THAT(ByOwner(),
                ElementsAre(Pair("slow", 60), Pair("HOLDING_OWNED", 30),
                            Pair("HOLDING_HAND_OVER", 10), Pair("HOLDING_UNATTRIBUTED", 7)));
    const v1::LockRow total = Query({v1::LOCK_KEY_OWNER_THREAD}).total();
    EXPECT_EQ(std::tuple(total.count(), total.samples(), total.max_ns()),
              std::tuple(3, 3, 80 * kMs));
  }
  v1::QueryLocksRequest request;
  request.mutable_filter()->set_owner_frame("*.slow");
  EXPECT_THAT(ByOwner(request), ElementsAre(Pair("slow", 60)));
}

TEST_F(Blame, OfAWaitInProgressFollowsTheTimeRange) {
  agent.Sample({{1, 0, 500 * kMs}}, HOLDING_OWNED, 9, "app/A.first", kMs);
  agent.Sample({{1, 0, 1500 * kMs}}, HOLDING_OWNED, 9, "app/A.second", kMs);
  agent.Open({{1, 0, 1800 * kMs}});
  agent.Send(1800 * kMs);
  EXPECT_THAT(ByOwner(Between(0, 1)), ElementsAre(Pair("first", 1000)));
  EXPECT_THAT(ByOwner(Between(1, 2)), ElementsAre(Pair("second", 800)));
}

TEST_F(Blame, GoesToTheReleaserOnceThereIsOne) {
  agent.Sample({{1, 0, 10 * kMs}}, wire::v1::HOLDING_SHARED, 0, "", kMs);
  agent.Open({{1, 0, 20 * kMs}});
  agent.Send(20 * kMs);
  EXPECT_THAT(ByOwner(), ElementsAre(Pair("HOLDING_UNATTRIBUTED", 20)));
  agent.Sample({{1, 0, 25 * kMs}}, wire::v1::HOLDING_RELEASED, 8,
               "java/util/concurrent/locks/Sync.cancelAcquire app/A.victim", 0);
  agent.Sample({{1, 0, 30 * kMs}}, wire::v1::HOLDING_RELEASED, 9, "app/A.read", 0);
  agent.Ended({1, 0, 30 * kMs});
  agent.Send(40 * kMs);
  EXPECT_THAT(ByOwner(), ElementsAre(Pair("read", 30)));
}

TEST_F(Blame, ACycleIsADeadlockOnlyIfTheSameWaitsStayInIt) {
  const auto round = [&](int64_t now_ms, int64_t second_start_ms) {
    const ScriptedWait first{1, 0, now_ms * kMs, "app/A.a", 1};
    const ScriptedWait second{2, second_start_ms * kMs, (now_ms - second_start_ms) * kMs, "app/A.b",
                              2};
    const ScriptedWait bystander{3, 0, now_ms * kMs, "app/A.c", 1};
    agent.Sample({first, bystander}, HOLDING_OWNED, 2, "", 0);
    agent.Sample({second}, HOLDING_OWNED, 1, "", 0);
    agent.Open({first, second, bystander});
    agent.Send(now_ms * kMs);
    return DeadlockCount();
  };
  EXPECT_EQ(round(400, 300), 0);
  EXPECT_EQ(round(800, 700), 0);
  EXPECT_EQ(round(1200, 700), 1);
  // No sample is taken while the JVM is stopped.
  agent.Send(60'000 * kMs);
  EXPECT_EQ(DeadlockCount(), 1);
  agent.Open({});
  agent.Send(61'000 * kMs);
  EXPECT_EQ(DeadlockCount(), 0);
}

TEST(ThreadList, NamesTheLatestOwnerOfALockUnlessThatIsOldOrWaitsItself) {
  const Interned lock(LockClass{"Lock", WaitKind::kLock});
  WaitGraph graph;
  const auto see = [&](int64_t ms, int64_t waiter, int64_t owner) {
    OwnerSample sample;
    sample.time_ns = ms * kMs;
    sample.key.lock_hash = 7;
    sample.key.holding = Holding::kOwned;
    sample.key.owner.thread = owner;
    sample.waits.emplace_back().key.waiter.thread = waiter;
    graph.Add(sample);
  };
  const auto owner_at = [&](int64_t ms, int64_t other_waiter) {
    ThreadList list;
    list.Replace(ms * kMs, {{{1, {}, {}}, 1, 1, lock, 7}, {{other_waiter, {}, {}}, 1, 0, lock, 7}},
                 graph);
    return list.Describe(false).at(0).owner().thread_id();
  };
  see(100, 1, 8);
  see(200, 2, 9);
  EXPECT_EQ(owner_at(300, 2), 9);
  EXPECT_EQ(owner_at(300, 9), 0);
  EXPECT_EQ(owner_at(2000, 2), 0);
}

}  // namespace
}  // namespace jvmtap::daemon

#include <algorithm>
#include <cmath>
#include <random>

#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

using Waits = Scripted;

TEST_F(Waits, ThatParkAgainAreOneWaitThroughout) {
  agent.Ended({7, 10 * kMs, 5 * kMs});
  agent.Send(20 * kMs);
  agent.Open({{7, 10 * kMs, 90 * kMs}});
  agent.Send(100 * kMs);
  v1::LockRow total = Query({}).total();
  EXPECT_EQ(std::tuple(total.count(), total.in_progress(), total.total_ns()),
            std::tuple(1, 1, 90 * kMs));
  agent.Ended({7, 10 * kMs, 120 * kMs});
  agent.Ended({7, 200 * kMs, kMs});
  agent.Send(300 * kMs);
  total = Query({}).total();
  EXPECT_EQ(std::tuple(total.count(), total.in_progress(), total.total_ns(), total.max_ns()),
            std::tuple(2, 0, 121 * kMs, 120 * kMs));
}

TEST_F(Waits, SpreadTheirTimeAndCountWhereTheyEnd) {
  agent.Ended({7, 500 * kMs, 2000 * kMs});
  // Once while it is the thread's latest, and once when it has gone into the history.
  for (const int64_t now_seconds : {3, 100}) {
    agent.Send(now_seconds * kSecondNs);
    std::vector<std::pair<int64_t, int64_t>> seconds;
    for (int second = 0; second < 3; ++second) {
      const v1::LockRow total = Query({}, Between(second, second + 1)).total();
      seconds.emplace_back(total.count(), total.total_ns() / kMs);
    }
    using testing::Pair;
    EXPECT_THAT(seconds, testing::ElementsAre(Pair(0, 500), Pair(0, 1000), Pair(1, 500)));
    EXPECT_EQ(Query({}).longest(0).start_time().nanos(), 500 * kMs);
  }
}

TEST_F(Waits, HavePercentilesWithinFivePercent) {
  std::mt19937 random(1);
  std::vector<int64_t> durations;
  for (int i = 0; i < 20'000; ++i) {
    durations.push_back(std::llround(std::exp(std::uniform_real_distribution(3.0, 20.0)(random))));
    agent.Ended({i % 50, i * kMs, durations.back()});
  }
  agent.Send(30 * kSecondNs);
  std::ranges::sort(durations);
  const v1::QueryLocksResponse reply = Query({});
  EXPECT_NEAR(reply.total().p50_ns(), durations[9'999], durations[9'999] * 0.05);
  EXPECT_NEAR(reply.total().p99_ns(), durations[19'799], durations[19'799] * 0.05);
  ASSERT_EQ(reply.longest_size(), 5);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(reply.longest(i).duration_ns(), durations[19'999 - i]);
}

TEST_F(Waits, KeepTheirTotalsAndTheirLargestRowWhenFolded) {
  std::mt19937 random(1);
  for (int64_t second = 0; second < 12; ++second) {
    for (int i = 0; i < 20'000; ++i) {
      agent.Ended({1 + i % 500, second * kSecondNs + i, 10,
                   "app/Many.m" + std::to_string(random() % 9000),
                   static_cast<uint32_t>(random())});
    }
    agent.Ended({999, second * kSecondNs, 500 * kMs, "app/Hot.spot", 42});
    agent.Send((second + 1) * kSecondNs);
  }
  const v1::QueryLocksResponse reply =
      Query({v1::LOCK_KEY_LOCK, v1::LOCK_KEY_WAITER_THREAD, v1::LOCK_KEY_WAITER_STACK});
  EXPECT_EQ(reply.total().count(), 12 * 20'001);
  EXPECT_EQ(reply.total().total_ns(), 12 * (500 * kMs + 200'000));
  EXPECT_LT(reply.row_count(), 60'000);
  EXPECT_EQ(std::tuple(reply.rows(0).lock().id(), reply.rows(0).waiter().thread_id(),
                       reply.rows(0).count()),
            std::tuple(42, 999, 12));
  EXPECT_TRUE(reply.rows(1).folded());
  EXPECT_EQ(Query({v1::LOCK_KEY_LOCK_CLASS}).row_count(), 1);

  v1::QueryLocksRequest of_thread;
  of_thread.mutable_filter()->set_waiter_thread("worker-5");
  EXPECT_GT(Query({}, of_thread).undecided_ns(), 0);
}

TEST_F(Waits, WithManyFramesComeInPagesOrParts) {
  std::string below;
  for (int i = 0; i < 500; ++i) below += " app/Deep.call";
  for (int i = 1; i <= 300; ++i) agent.Ended({i, 0, i, "app/Many.m" + std::to_string(i) + below});
  agent.Send(kSecondNs);
  const v1::QueryLocksResponse page = Query({v1::LOCK_KEY_WAITER_STACK});
  EXPECT_EQ(std::tuple(page.rows_size(), page.next_page_token()), std::tuple(199, "199"));

  struct : ReplyStream {
    bool Write(const google::protobuf::Message& reply) override {
      all.MergeFrom(dynamic_cast<const v1::StreamLocksResponse&>(reply).part());
      return true;
    }
    bool Sleep(absl::Duration /*time*/) override { return false; }
    std::string caller() const override { return ""; }
    v1::QueryLocksResponse all;
  } parts;
  v1::StreamLocksRequest request;
  request.mutable_query()->add_group_by(v1::LOCK_KEY_WAITER_STACK);
  ASSERT_EQ(calls.Stream(request, parts), absl::OkStatus());
  EXPECT_EQ(
      std::tuple(parts.all.rows_size(), parts.all.next_page_token(), parts.all.total().count()),
      std::tuple(300, "", 300));
}

TEST_F(Waits, InABatchAreWhatEachQueryGivesAlone) {
  for (int i = 1; i <= 90; ++i) {
    agent.Ended({i % 7 + 1, i * kSecondNs, i * kMs, "app/Many.m" + std::to_string(i % 5),
                 static_cast<uint32_t>(i % 3 + 1)});
  }
  agent.Send(100 * kSecondNs);
  v1::BatchQueryLocksRequest batch;
  *batch.mutable_range() = Between(20, 80).range();
  batch.add_queries()->add_group_by(v1::LOCK_KEY_WAITER_STACK);
  batch.add_queries()->add_group_by(v1::LOCK_KEY_WAITER_THREAD);
  batch.mutable_queries(1)->mutable_filter()->add_lock_ids(2);
  const auto answer = calls.Call<v1::BatchQueryLocksResponse>(batch);
  ASSERT_EQ(answer.status(), absl::OkStatus());
  ASSERT_EQ(answer->replies_size(), 2);
  for (int i = 0; i < 2; ++i) {
    v1::QueryLocksRequest alone = batch.queries(i);
    *alone.mutable_range() = batch.range();
    EXPECT_EQ(answer->replies(i).DebugString(),
              calls.Call<v1::QueryLocksResponse>(alone)->DebugString());
  }
  EXPECT_EQ(std::tuple(answer->replies(0).total().count(), answer->replies(1).total().count()),
            std::tuple(60, 20));

  const auto is_refused = [&] {
    return absl::IsInvalidArgument(calls.Call<v1::BatchQueryLocksResponse>(batch).status());
  };
  batch.mutable_queries(1)->set_scope(v1::WAIT_SCOPE_OTHER);
  EXPECT_TRUE(is_refused());
  batch.clear_queries();
  EXPECT_TRUE(is_refused());
  for (int i = 0; i < 17; ++i) batch.add_queries();
  EXPECT_TRUE(is_refused());
}

TEST_F(Waits, OfADayStayCompleteAndRecentOnesStayFine) {
  constexpr int64_t kDay = 86'400;
  for (int64_t second = 0; second < kDay; second += 5) {
    agent.Ended({1, second * kSecondNs, kMs});
    agent.Send((second + 5) * kSecondNs);
  }
  EXPECT_EQ(Query({}).total().count(), kDay / 5);
  EXPECT_EQ(Query({}, Between(kDay - 60, kDay)).total().count(), 12);
  const v1::QueryLocksResponse old = Query({}, Between(3600, 3601));
  EXPECT_NEAR(old.total().count(),
              (old.range().until().seconds() - old.range().since().seconds()) / 5.0, 1);
}

TEST_F(Waits, AreGroupedByPoolAndApplicationFrameAndFiltered) {
  agent.Ended({1, 0, 10, "java/util/Hashtable.get lib/Cache.get app/Shop.a", 1});
  agent.Ended({2, 0, 20, "java/util/Hashtable.put lib/Cache.get app/Shop.b", 2});
  agent.Send(kMs);
  const v1::QueryLocksResponse reply = Query({v1::LOCK_KEY_WAITER_POOL, v1::LOCK_KEY_WAITER_FRAME});
  ASSERT_EQ(reply.row_count(), 1);
  EXPECT_EQ(reply.rows(0).waiter().pool(), "worker-#");
  EXPECT_EQ(reply.rows(0).waiter().frame().class_name(), "lib.Cache");
  v1::QueryLocksRequest request;
  request.add_application_packages("app.");
  EXPECT_EQ(Query({v1::LOCK_KEY_WAITER_FRAME}, request).row_count(), 2);

  const auto total_with = [&](auto set) {
    v1::QueryLocksRequest filtered;
    set(*filtered.mutable_filter());
    return Query({}, filtered).total().total_ns();
  };
  EXPECT_EQ(total_with([](auto& filter) { filter.set_waiter_frame("*.put"); }), 20);
  EXPECT_EQ(total_with([](auto& filter) { filter.set_waiter_thread("*-1"); }), 10);
  EXPECT_EQ(total_with([](auto& filter) { filter.set_lock_class("other"); }), 0);
  EXPECT_EQ(total_with([](auto& filter) { filter.add_lock_ids(2); }), 20);
  EXPECT_EQ(total_with([](auto& filter) { filter.add_except_lock_ids(2); }), 10);
}

TEST_F(Waits, AreComparedByTheirChangePerSecond) {
  agent.Ended({1, 0, 4000 * kMs, "app/Steady.run"});
  agent.Ended({2, 0, 400 * kMs, "app/Gone.run"});
  agent.Ended({1, 4000 * kMs, 999 * kMs, "app/Steady.run"});
  agent.Ended({2, 4000 * kMs, 300 * kMs, "app/New.run"});
  agent.Send(6 * kSecondNs);
  v1::QueryLocksRequest request = Between(4, 5);
  *request.mutable_compared_range() = Between(0, 4).range();
  // Within a bucket, which only one of the two may have.
  request.mutable_range()->mutable_since()->set_nanos(500 * kMs);
  request.mutable_compared_range()->mutable_until()->set_nanos(500 * kMs);
  const v1::QueryLocksResponse reply = Query({v1::LOCK_KEY_WAITER_FRAME}, request);
  std::vector<std::string> order;
  for (const v1::LockRow& row : reply.rows()) order.push_back(row.waiter().frame().class_name());
  EXPECT_THAT(order, testing::ElementsAre("app.New", "app.Gone", "app.Steady"));
  EXPECT_EQ(reply.rows(1).compared_total_ns(), 400 * kMs);
}

TEST_F(Waits, OfOtherKindsStayApartAndIdleOnesAside) {
  const auto other = [&](int64_t thread, int64_t ns, const std::string& below) {
    agent.Ended(
        {thread, 0, ns,
         "jdk/internal/misc/Unsafe.park java/util/concurrent/locks/LockSupport.park " + below, 1,
         wire::v1::WAIT_KIND_OTHER});
  };
  other(1, 1,
        "java/util/concurrent/SynchronousQueue.poll pool/Bag.borrow app/Shop.order app/Job.run");
  other(2, 10,
        "java/util/concurrent/LinkedBlockingQueue.take "
        "java/util/concurrent/ThreadPoolExecutor.getTask");
  other(3, 100,
        "java/util/concurrent/ArrayBlockingQueue.take app/Consumer.run java/lang/Thread.run");
  other(4, 1000,
        "java/util/concurrent/ArrayBlockingQueue.put app/Producer.run java/lang/Thread.run");
  agent.Send(kMs);
  EXPECT_EQ(Query({}).total().count(), 0);
  v1::QueryLocksRequest request;
  request.set_scope(v1::WAIT_SCOPE_OTHER);
  EXPECT_EQ(Query({}, request).total().total_ns(), 1001);
  EXPECT_EQ(Query({}, request).set_aside_ns(), 110);
}

TEST_F(Waits, OfIdleWorkersAtALockAreNoContention) {
  const auto at_lock = [](int64_t thread, int64_t ns, const std::string& below) {
    return ScriptedWait{
        thread,
        0,
        ns,
        "jdk/internal/misc/Unsafe.park java/util/concurrent/locks/LockSupport.park " + below,
        1,
        wire::v1::WAIT_KIND_LOCK};
  };
  const std::string acceptor =
      "java/util/concurrent/locks/ReentrantLock.lock sun/nio/ch/ServerSocketChannelImpl.accept "
      "app/A.run";
  agent.Ended(at_lock(1, 1, "java/util/concurrent/Semaphore.acquire app/Handler.accept"));
  agent.Ended(at_lock(2, 10, acceptor));
  agent.Ended(at_lock(3, 100,
                      "java/util/concurrent/Semaphore.tryAcquire "
                      "jetty/ReservedThreadExecutor$ReservedThread.waitForTask"));
  agent.Ended(at_lock(5, 10'000,
                      "java/util/concurrent/locks/ReentrantLock.lock "
                      "sun/nio/ch/DatagramChannelImpl.blockingReceive"));
  agent.Open({at_lock(4, 1000, acceptor)});
  agent.Send(kMs);
  EXPECT_EQ(Query({}).total().total_ns(), 1);
  v1::QueryLocksRequest request;
  request.set_scope(v1::WAIT_SCOPE_IDLE);
  EXPECT_EQ(Query({}, request).total().total_ns(), 10'110);
}

}  // namespace
}  // namespace jvmtap::daemon

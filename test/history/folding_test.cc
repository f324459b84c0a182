#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

using FullSecond = Scripted;

TEST_F(FullSecond, StillShowsAThreadThatComesLateWithManySmallWaits) {
  constexpr int64_t kOthers = 8000;
  constexpr int64_t kLate = 2000;
  constexpr int64_t kLateThread = 7;
  // Each has a lock, and so a key, of its own.
  for (uint32_t i = 0; i < kOthers; ++i) agent.Ended({1, i, 100'000, "app/Shop.order", i + 1});
  for (int64_t i = 0; i < kLate; ++i) agent.Ended({kLateThread, i, 1000});
  agent.Send(500 * kMs);
  const v1::QueryLocksResponse reply = Query({v1::LOCK_KEY_WAITER_THREAD});
  EXPECT_EQ(reply.total().count(), kOthers + kLate);
  EXPECT_EQ(reply.total().total_ns(), kOthers * 100'000 + kLate * 1000);
  int64_t shown = 0;
  for (const v1::LockRow& row : reply.rows())
    shown += row.waiter().thread_name() == "worker-7" ? row.count() : 0;
  // It is let in after as much time as the largest cell that was folded had.
  EXPECT_GE(shown, kLate - 100);
}

}  // namespace
}  // namespace jvmtap::daemon

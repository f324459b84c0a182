#include <gmock/gmock.h>

#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "test/agent/waits_fixture.h"

namespace jvmtap::agent {
namespace {

class Waits : public testing::Test, protected WaitsOfThreads {};

TEST_F(Waits, OfABlockedThreadAreReclaimedAndItsOpenWaitIsSeen) {
  trace->waits.End(*Begin(7, 100), 130);
  WaitSlot* slot = Begin(7, 200);
  EXPECT_THAT(Drain(), testing::ElementsAre(testing::Field(&WaitEvent::duration_ns, 30)));
  EXPECT_EQ(trace->buffers.in_use(), 0);
  std::vector<int64_t> open;
  trace->waits.ForEachOpenWait(
      [&](WaitSlot&, uint32_t, const OpenWait& wait) { open.push_back(wait.event.start_ns); });
  EXPECT_THAT(open, testing::ElementsAre(200));
  EXPECT_EQ(trace->waits.Claimed(7), slot);
  trace->waits.End(*slot, 250);
  EXPECT_EQ(trace->waits.Claimed(7), nullptr);
  EXPECT_THAT(Drain(), testing::ElementsAre(testing::Field(&WaitEvent::duration_ns, 50)));
}

TEST_F(Waits, AreDroppedAndCountedWhenBuffersAreFull) {
  for (int i = 0; i < 20'000; ++i) trace->waits.End(*Begin(1, i), i + 1);
  const size_t kept = trace->buffers.capacity() * EventBuffer::kCapacity;
  EXPECT_EQ(Drain().size(), kept);
  EXPECT_EQ(trace->statistics.Total(Statistic::kDroppedNoBuffer), 20'000 - kept);
  EXPECT_EQ(trace->buffers.peak(), trace->buffers.capacity());
}

TEST_F(Waits, OfVirtualThreadsLeaveRoomForPlatformThreads) {
  size_t admitted = 0;
  for (int64_t thread = 1; thread <= 100'000; ++thread)
    admitted += Begin(thread, 1, true) != nullptr ? 1 : 0;
  EXPECT_EQ(admitted, WaitTable::kSlots / 4);
  for (int64_t thread = 200'000; thread < 210'000; ++thread) ASSERT_NE(Begin(thread, 1), nullptr);
}

TEST_F(Waits, OfEndlessShortLivedThreadsAllFindASlot) {
  for (int64_t thread = 1; thread <= 100'000; ++thread) {
    WaitSlot* slot = Begin(thread, thread);
    ASSERT_NE(slot, nullptr);
    trace->waits.End(*slot, thread + 1);
    if (thread % 100 == 0) {
      ASSERT_EQ(Drain().size(), 100);
    }
  }
}

TEST_F(Waits, FromRacingThreadsArriveOnceAndInOrderOrAreCounted) {
  constexpr int kThreads = 6;
  constexpr int kEach = 100'000;
  std::atomic<int> running = kThreads;
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 1; thread <= kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      for (int i = 1; i <= kEach; ++i) {
        trace->waits.End(*Begin(thread, i), i + thread);
        if (i % 200 == 0) std::this_thread::yield();
      }
      --running;
    });
  }
  std::map<int64_t, int64_t> last_start;
  uint64_t received = 0;
  for (bool last = false; !last;) {
    last = running == 0;
    for (const WaitEvent& event : Drain()) {
      ASSERT_GT(event.start_ns, std::exchange(last_start[event.thread], event.start_ns));
      ASSERT_EQ(event.duration_ns, event.thread);
      ++received;
    }
  }
  EXPECT_EQ(received + trace->statistics.Total(Statistic::kDroppedNoBuffer), kThreads * kEach);
  EXPECT_EQ(trace->buffers.in_use(), 0);
}

TEST_F(Waits, InProgressAreSeenWholeWhileThreadsTakeOverEachOthersSlots) {
  std::atomic<int> seen = 0;
  const auto wait_on_and_on = [&](int64_t first) {
    // Ids that begin at the same place in the table, and more of them than fit there.
    for (int64_t i = 0; i < 2000 || seen < 20; ++i) {
      const int64_t thread = (first + i % 50 * 2) * int64_t{WaitTable::kSlots};
      WaitSlot* slot = Begin(thread, thread + 1);
      if (i % 16 == 0) std::this_thread::yield();
      if (slot != nullptr) trace->waits.End(*slot, thread + 2);
    }
  };
  const std::future<void> waiters[] = {std::async(std::launch::async, wait_on_and_on, 1),
                                       std::async(std::launch::async, wait_on_and_on, 2)};
  while (std::ranges::any_of(waiters, [](const std::future<void>& waiter) {
    return waiter.wait_for(std::chrono::microseconds(50)) != std::future_status::ready;
  })) {
    trace->waits.ForEachOpenWait([&](WaitSlot&, uint32_t, const OpenWait& wait) {
      EXPECT_EQ(wait.event.start_ns, wait.event.thread + 1);
      ++seen;
    });
    for (const WaitEvent& event : Drain()) EXPECT_EQ(event.start_ns, event.thread + 1);
  }
}

}  // namespace
}  // namespace jvmtap::agent

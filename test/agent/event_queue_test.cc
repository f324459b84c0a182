#include "agent/trace/event_queue.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

namespace jvmtap::agent {
namespace {

TEST(EventQueue, AdmitsByThresholdAndThenByRate) {
  Doorbell bell;
  EventQueue queue(bell);
  EXPECT_EQ(queue.Admit(Kind::kMethodCall, 100), 0);
  queue.Configure(Kind::kMethodCall, 50, 4);
  uint32_t admitted = 0;
  for (int64_t duration_ns = 0; duration_ns < 90; ++duration_ns)
    admitted += queue.Admit(Kind::kMethodCall, duration_ns);
  EXPECT_EQ(admitted, 40);
}

TEST(EventQueue, EveryEventIsTakenInOrderOrCountedAsLost) {
  constexpr int kWriters = 4;
  constexpr int64_t kEach = 4 * EventQueue::kCapacity;
  Doorbell bell;
  EventQueue queue(bell);
  // Full from the start, so that some are certainly lost.
  for (int64_t i = 1; i <= kEach; ++i) queue.Add({Kind::kClassLoad, 1, i, 0, kWriters});
  std::atomic<int> writing = kWriters;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&, writer] {
      for (int64_t i = 1; i <= kEach; ++i) queue.Add({Kind::kClassLoad, 1, i, 0, writer});
      --writing;
    });
  }
  std::array<int64_t, kWriters + 1> last{};
  uint64_t taken = 0;
  for (bool more = true; more;) {
    more = writing > 0;
    for (; const std::optional<SingleEvent> event = queue.Take(); ++taken) {
      const int64_t before = std::exchange(last.at(event->thread), event->start_ns);
      ASSERT_GT(event->start_ns, before);
    }
  }
  EXPECT_GE(taken, EventQueue::kCapacity);
  EXPECT_EQ(taken + queue.TakeLost(Kind::kClassLoad), (kWriters + 1) * kEach);
}

}  // namespace
}  // namespace jvmtap::agent

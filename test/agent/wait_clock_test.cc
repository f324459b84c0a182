#include "agent/trace/wait_clock.h"

#include <gmock/gmock.h>

#include <random>

namespace jvmtap::agent {
namespace {

struct ToyClocks {
  static uint64_t Cycles() { return cycles; }
  static int64_t Ns() {
    ++readings;
    return ns;
  }

  static inline uint64_t cycles;
  static inline int64_t ns;
  static inline int readings;
};

class WaitClocks : public testing::Test {
 protected:
  WaitClocks() {
    ToyClocks::cycles = 77;
    ToyClocks::ns = 5 * kSecondNs;
    clock.UseCycles();
    for (int i = 0; i < 500; ++i) Step();
    ToyClocks::readings = 0;
  }

  // Returns the clock's error.
  int64_t Step(int64_t ns = 100'000, uint64_t cycles = 270'000) {
    ToyClocks::ns += ns;
    ToyClocks::cycles += cycles;
    return clock.StartNs() - ToyClocks::ns;
  }

  CycleClock<ToyClocks> clock;
};

TEST_F(WaitClocks, FollowTheKernelsWhileSeldomReadingIt) {
  for (int i = 0; i < 10'000; ++i) {
    ASSERT_NEAR(Step(), 0, 1);
    ASSERT_NEAR(clock.EndNs() - ToyClocks::ns, 0, 1);
  }
  EXPECT_THAT(ToyClocks::readings, testing::AllOf(testing::Ge(90), testing::Le(110)));
}

TEST_F(WaitClocks, AreNotMisledByACounterThatJumps) {
  for (const uint64_t jump : {uint64_t{1} << 40, -(uint64_t{1} << 39)}) {
    EXPECT_EQ(Step(100'000, jump), 0);
    for (int i = 0; i < 1000; ++i) ASSERT_NEAR(Step(), 0, 1);
  }
}

TEST_F(WaitClocks, NeverReportBeforeATimeThatTheyGave) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  int64_t latest_ns = 0;
  int ahead = 0;
  for (int slew = 0; slew < 100; ++slew) {
    const int64_t step_ns = 92'000 + static_cast<int64_t>(random() % 16'000);
    for (int i = 0; i < 450; ++i) {
      const int64_t error_ns = Step(step_ns);
      ahead += error_ns > 1 ? 1 : 0;
      latest_ns = std::max(latest_ns, ToyClocks::ns + error_ns);
      const int64_t report_ns = clock.ReportNs();
      ASSERT_GE(report_ns, latest_ns);
      latest_ns = report_ns;
      if (i > 120) {
        ASSERT_NEAR(error_ns, 0, 10);
      }
    }
  }
  EXPECT_GT(ahead, 0);
}

}  // namespace
}  // namespace jvmtap::agent

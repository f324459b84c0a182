// What the end-to-end tests share.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "absl/time/clock.h"
#include "test/rig/rig.h"

namespace jvmtap::rig {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

// For what does not depend on the JDK.
class OneJdk : public ::testing::Test {
 protected:
  const Jdk jdk = Jdks().back();
  Rig rig;
};

class EachJdk : public ::testing::TestWithParam<Jdk> {
 protected:
  const Jdk jdk = GetParam();
  Rig rig;
};

#define ON_JDKS_FROM(oldest, Suite)                                    \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite);                \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(Jdks(oldest)), \
                           ::testing::PrintToStringParamName())

// Where a monitor pins, each virtual thread of a workload may need a carrier.
inline constexpr char kEnoughCarriers[] = "-Djdk.virtualThreadScheduler.parallelism=5";

// Whether ./dev test --long was asked for.
inline bool LongRun() { return std::getenv("JVMTAP_LONG") != nullptr; }

// Gives the Idle workload a command and waits until it has been carried out.
inline void Tell(Process& idle, const std::string& command) {
  idle.Say(command);
  idle.Await("ready");
}

// Runs the CLI until it prints `text`. Settled does not wait for the agent's readings of memory.
inline void AwaitPrinted(const Rig& rig, const Words& arguments, const std::string& text) {
  Eventually("'" + text + "' from the CLI", [&] {
    const Outcome outcome = rig.Cli(arguments);
    return (outcome.out + outcome.err).find(text) != std::string::npos;
  });
}

// The waits under a "Class.method" among rows that are grouped by waiter stack.
inline int64_t CountUnder(const v1::QueryLocksResponse& reply, const std::string& method) {
  int64_t count = 0;
  for (const v1::LockRow& row : reply.rows())
    count += HasFrame(row.waiter().stack(), method) ? row.count() : 0;
  return count;
}

// A query about the locks whose class matches a pattern.
inline v1::QueryLocksRequest OfClass(const std::string& pattern) {
  v1::QueryLocksRequest request;
  request.mutable_filter()->set_lock_class(pattern);
  return request;
}

// Where a stack stops the world, the sampler rests 1,100 times as long as it took. This tells
// whether slow ones have left it more rest to take than a test has patience.
inline bool SamplerOwesRest(const Rig& rig, const std::string& jvm) {
  v1::GetStatusRequest request;
  request.set_jvm(jvm);
  const auto status = rig.Call<v1::GetStatusResponse>(request);
  if (status.jvm().java_major() >= 16 || status.statistics().empty()) return false;
  const absl::Time rested = absl::FromUnixSeconds(status.jvm().start_time().seconds()) +
                            1100 * absl::Nanoseconds(StatisticOf(status, "owner_stack_time_ns"));
  return rested > absl::Now() + kPatience;
}

// Waits until the query rests on this many samples of owners.
inline void AwaitSamples(const Rig& rig, v1::QueryLocksRequest request, int64_t samples) {
  request.add_group_by(v1::LOCK_KEY_OWNER_POOL);
  // On JDK 8 and 11 they come slowly, so patience is per sample.
  for (int64_t have = 0; have < samples;) {
    const int64_t had = have;
    Eventually("an owner sample", [&] {
      absl::SleepFor(absl::Milliseconds(100));
      return (have = rig.Call<v1::QueryLocksResponse>(request).total().samples()) > had ||
             SamplerOwesRest(rig, request.jvm());
    });
  }
}

// Gathers `least` samples, and up to eight times as many while `holds` is false. A share of few
// samples may be off by chance, whereas a wrong one stays wrong.
inline void SampleUntil(const Rig& rig, const v1::QueryLocksRequest& request, int64_t least,
                        const std::function<bool()>& holds) {
  for (int64_t samples = least; samples <= 8 * least; samples *= 2) {
    AwaitSamples(rig, request, samples);
    if (holds()) return;
  }
}

// The share of the total in the rows that satisfy `is_in`.
template <typename Predicate>
double ShareOf(const v1::QueryLocksResponse& reply, Predicate is_in) {
  int64_t ns = 0;
  for (const v1::LockRow& row : reply.rows()) ns += is_in(row) ? row.total_ns() : 0;
  return static_cast<double>(ns) / static_cast<double>(reply.total().total_ns());
}

inline double OwnerShare(const v1::QueryLocksResponse& reply, const std::string& method) {
  return ShareOf(reply,
                 [&](const v1::LockRow& row) { return HasFrame(row.owner().stack(), method); });
}

}  // namespace jvmtap::rig

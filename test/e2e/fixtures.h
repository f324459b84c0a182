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

// Waits until the query rests on this many samples of owners.
inline void AwaitSamples(const Rig& rig, v1::QueryLocksRequest request, int64_t samples) {
  request.add_group_by(v1::LOCK_KEY_OWNER_POOL);
  // On JDK 8 and 11 they come slowly, so patience is per sample.
  for (int64_t have = 0; have < samples;) {
    const int64_t had = have;
    Eventually("an owner sample", [&] {
      absl::SleepFor(absl::Milliseconds(100));
      return (have = rig.Call<v1::QueryLocksResponse>(request).total().samples()) > had;
    });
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

// What the end-to-end tests share.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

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

// Whether ./dev test --long was asked for.
inline bool LongRun() { return std::getenv("JVMTAP_LONG") != nullptr; }

// Gives the Idle workload a command and waits until it has been carried out.
inline void Tell(Process& idle, const std::string& command) {
  idle.Say(command);
  idle.Await("ready");
}

// The waits under a "Class.method" among rows that are grouped by waiter stack.
inline uint64_t CountUnder(const v1::QueryLocksResponse& reply, const std::string& method) {
  uint64_t count = 0;
  for (const v1::LockRow& row : reply.rows())
    count += HasFrame(row.waiter_stack(), method) ? row.count() : 0;
  return count;
}

}  // namespace jvmtap::rig

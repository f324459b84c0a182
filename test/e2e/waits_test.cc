#include <map>

#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

class Waits : public EachJdk {
 protected:
  void ExpectPlantedWaitsExactly(const Words& jvm_options, const std::string& agent_options) {
    const auto jvm = rig.Java(jdk, Join(jvm_options, {"PlantedWaits", "200"}), agent_options);
    jvm->Await("ready");
    jvm->Say("");
    const int64_t barged_waits = jvm->AwaitNumber("barged-waits");
    EXPECT_GT(jvm->AwaitNumber("barged-parks"), barged_waits + 50);
    jvm->Await("ready");

    const v1::QueryLocksResponse by_stack =
        rig.Locks({v1::LOCK_KEY_LOCK_CLASS, v1::LOCK_KEY_WAITER_STACK});
    std::map<std::string, int64_t> counts;
    for (const v1::LockRow& row : by_stack.rows()) {
      // The JVM contends for some monitors of its own, and on JDK 21 for its reference queues'
      // locks.
      const bool is_the_jvms =
          row.lock().kind() == v1::LOCK_KIND_CONCURRENT
              ? std::ranges::count(row.waiter().stack().frames(), "java.lang.ref.ReferenceQueue",
                                   &v1::Frame::class_name) != 0
              : !row.lock().class_name().starts_with("Planted");
      if (!is_the_jvms) counts[row.lock().class_name()] += row.count();
    }
    const std::string locks = "java.util.concurrent.locks.";
    EXPECT_EQ(counts, (std::map<std::string, int64_t>{
                          {"PlantedWaits$Ledger", 200},
                          {locks + "ReentrantLock$FairSync", 200},
                          {locks + "ReentrantLock$NonfairSync", barged_waits},
                          {locks + "ReentrantReadWriteLock$NonfairSync", 200},
                          {locks + "StampedLock", 200},
                          {"java.util.concurrent.Semaphore$NonfairSync", 200}}));
    EXPECT_EQ(CountUnder(by_stack, "PlantedWaits.enter"), 200);
    EXPECT_EQ(CountUnder(by_stack, "PlantedWaits.bargedLock"), barged_waits);
    EXPECT_EQ(by_stack.events().observed(), by_stack.events().aggregated());
    EXPECT_EQ(jvm->Finish(), 0);
    EXPECT_EQ(jvm->err(), "");
    // JDK 8's own management library draws a warning from -Xcheck:jni.
    if (jdk.major > 8) {
      EXPECT_THAT(jvm->out(), Not(HasSubstr("WARNING")));
    }
  }
};
ON_JDKS_FROM(8, Waits);

TEST_P(Waits, AreCountedExactly) {
  ExpectPlantedWaitsExactly({}, "");
  EXPECT_GT(StatisticOf(rig.Settled(), "stacks_reused"), 500);
}

TEST_P(Waits, AreCountedExactlyWithPlainJvmtiAndCheckedJni) {
  ExpectPlantedWaitsExactly({"-Xcheck:jni"}, "internals=off");
  const v1::GetStatusResponse status = rig.Settled();
  EXPECT_EQ(StatisticOf(status, "stacks_reused"), 0);
  EXPECT_THAT(ShortfallOf(status, "stack_reuse"), HasSubstr("internals=off"));
}

TEST_P(Waits, AreFlushedAtExitAndHalt) {
  const auto jvm = rig.Java(jdk, {"Idle"});
  // The time that an exit allows is short for a handshake on a busy machine.
  rig.Settled();
  jvm->Say("park 7\nhalt");
  EXPECT_EQ(jvm->Finish(), 7);
  EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 7);
  EXPECT_EQ(rig.Settled().jvm().state(), v1::JVM_STATE_EXITED);
}

}  // namespace
}  // namespace jvmtap::rig

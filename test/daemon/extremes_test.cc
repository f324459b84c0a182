// Figures that no JVM gives.
#include <cmath>

#include "daemon/series/stored_forms.h"
#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

using Extremes = Scripted;

TEST_F(Extremes, OfACounterGiveChangesThatCanBeSummed) {
  const std::shared_ptr<Jvm> jvm = registry.List().front();
  jvm->counters.SetPerfData(std::vector<PerfCounter>{
      {"sun.os.hrt.frequency", 1},
      {"sun.rt.safepoints", 1},
      {"sun.rt.safepointTime", INT64_MAX, v1::COUNTER_UNIT_TICKS, v1::VARIABILITY_MONOTONIC}});
  agent.Open({});
  agent.Send(kSecondNs);
  const auto reply = calls.Call<v1::GetSafepointsResponse>(v1::GetSafepointsRequest()).value();
  EXPECT_EQ(reply.totals().stopped_share(), 1);
  EXPECT_EQ(reply.totals().application_ns(), 0);
}

TEST_F(Extremes, OfAStoredCountAreRefused) {
  for (const double count : {std::nan(""), HUGE_VAL, -1.0}) {
    store::v1::Tallies stored;
    AppendTally({{}, count, 0, 0, 0}, stored);
    EXPECT_THROW(TallyReader(stored).Next(), ArchiveError) << count;
  }
}

}  // namespace
}  // namespace jvmtap::daemon

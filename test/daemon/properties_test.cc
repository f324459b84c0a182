// Interning and aggregation against simple models, over random input.
#include <rapidcheck.h>

#include <cmath>
#include <numeric>

#include "daemon/contention/interned.h"
#include "proto/tally.h"
#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {
namespace {

int64_t AnyBelow(int64_t limit) {
  return *rc::gen::resize(100, rc::gen::inRange<int64_t>(0, limit));
}

TEST(Properties, InternedValuesAreEqualJustWhenTheirHandlesAre) {
  EXPECT_TRUE(rc::check([] {
    std::array<Interned<std::string>, 4> handles;
    std::array<std::string, 4> model;
    for (int64_t steps = AnyBelow(40); steps > 0; --steps) {
      const int64_t to = AnyBelow(4);
      const int64_t from = AnyBelow(4);
      if (const int64_t choice = AnyBelow(3); choice == 0) {
        handles[to] = Interned(model[to] = std::to_string(from));
      } else if (choice == 1) {
        handles[to] = handles[from];
        model[to] = model[from];
      } else {
        handles[to] = {};
        model[to].clear();
      }
      for (size_t i = 0; i < model.size(); ++i) {
        RC_ASSERT((handles[i] ? *handles[i] : "") == model[i]);
        RC_ASSERT((handles[i] == handles[to]) == (model[i] == model[to]));
      }
    }
  }));
}

TEST(Properties, TalliesMergeInAnyGroupingAndGivePercentilesWithinTheirBound) {
  EXPECT_TRUE(rc::check([] {
    std::vector<int64_t> durations(1 + AnyBelow(60));
    std::array<Tally, 3> parts;
    for (int64_t& ns : durations) parts[AnyBelow(3)].Add(ns = AnyBelow(int64_t{2} << AnyBelow(50)));
    Tally sum;
    for (const Tally& part : parts) sum.Merge(part);
    std::ranges::sort(durations);
    RC_ASSERT(sum.count() == static_cast<double>(durations.size()));
    RC_ASSERT(sum.total_ns() == std::reduce(durations.begin(), durations.end()));
    RC_ASSERT(sum.max_ns() == durations.back());
    for (const double fraction : {0.01, 0.5, 0.99}) {
      const int64_t exact = durations[std::lround(std::ceil(fraction * sum.count())) - 1];
      RC_ASSERT(std::abs(sum.PercentileNs(fraction) - exact) <= exact / 32);
    }
  }));
}

// Count and time.
using WaitSums = std::map<std::pair<int64_t, int64_t>, std::pair<int64_t, int64_t>>;

// By thread and lock. Time is split over the seconds that it spans, and a wait counts where it
// ends.
WaitSums ModelledSums(const std::vector<ScriptedWait>& waits, int64_t since_ns, int64_t until_ns) {
  WaitSums sums;
  for (const ScriptedWait& wait : waits) {
    const int64_t end_ns = wait.start_ns + wait.duration_ns;
    const int64_t within_ns = std::min(end_ns, until_ns) - std::max(wait.start_ns, since_ns);
    if (within_ns <= 0) continue;
    auto& [count, total_ns] = sums[{wait.thread, wait.lock}];
    count += end_ns < until_ns ? 1 : 0;
    total_ns += within_ns;
  }
  return sums;
}

TEST(Properties, AnyRangeOfWaitsSumsAsTheWaitsDoHoweverTheyArrive) {
  EXPECT_TRUE(rc::check([] {
    Registry registry([] { return 0; });
    Calls calls;
    AddSubjectCalls(registry, calls);
    ScriptedAgent agent(registry);
    std::vector<ScriptedWait> waits;
    std::array<int64_t, 3> free_at_ns{};
    int64_t now_ns = 0;
    for (int64_t steps = AnyBelow(25); steps > 0; --steps) {
      const int64_t thread = AnyBelow(3);
      // Even starts and odd ends, so that none ends on the edge of a second.
      ScriptedWait wait{1 + thread, free_at_ns[thread] + 2 * AnyBelow(300 * kMs),
                        1 + 2 * AnyBelow(AnyBelow(2) == 0 ? kMs : kSecondNs)};
      wait.lock = 1 + AnyBelow(2);
      free_at_ns[thread] = wait.start_ns + wait.duration_ns + 1;
      now_ns = std::max(now_ns, free_at_ns[thread]);
      // A wait that parks twice is first reported up to its first wake-up.
      if (AnyBelow(4) == 0)
        agent.Ended({wait.thread, wait.start_ns, wait.duration_ns / 2, wait.stack, wait.lock});
      agent.Ended(waits.emplace_back(wait));
      if (AnyBelow(3) != 0) continue;
      agent.Send(now_ns);
      if (AnyBelow(3) == 0) agent.NewGeneration();
    }
    agent.Send(now_ns += kSecondNs);

    const int64_t since = AnyBelow(now_ns / kSecondNs);
    const int64_t until = since + 1 + AnyBelow(now_ns / kSecondNs - since);
    v1::QueryLocksRequest request;
    request.add_group_by(v1::LOCK_KEY_WAITER_THREAD);
    request.add_group_by(v1::LOCK_KEY_LOCK);
    request.mutable_range()->mutable_since()->set_seconds(kWallStartSeconds + since);
    request.mutable_range()->mutable_until()->set_seconds(kWallStartSeconds + until);
    const v1::QueryLocksResponse reply = calls.Call<v1::QueryLocksResponse>(request).value();
    WaitSums answered;
    for (const v1::LockRow& row : reply.rows())
      answered[{row.waiter().thread_id(), row.lock().id()}] = {row.count(), row.total_ns()};
    RC_ASSERT(answered == ModelledSums(waits, since * kSecondNs, until * kSecondNs));
  }));
}

}  // namespace
}  // namespace jvmtap::daemon

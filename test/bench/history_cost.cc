// A simulated week of a busy JVM in a real history: its size on disk, and how long queries take.
#include <chrono>
#include <cstdio>
#include <random>

#include "test/bench/measure.h"
#include "test/history/simulated_daemon.h"
#include "test/rig/process.h"

namespace jvmtap::daemon {
namespace {

constexpr int64_t kHour = 3600;
constexpr int64_t kWeek = 168 * kHour;
constexpr int kThreads = 200;
constexpr int kStacks = 300;

std::vector<std::string> MakeStacks(std::mt19937_64& random) {
  std::vector<std::string> stacks(kStacks);
  for (std::string& stack : stacks) {
    for (int depth = 0; depth < 60; ++depth)
      absl::StrAppend(&stack, depth == 0 ? "" : " ", "com/example/shop/Layer", depth, ".method",
                      random() % (depth < 20 ? 50 : 2));
  }
  return stacks;
}

template <typename Reply, typename Request>
void TimeQuery(const SimulatedDaemon& daemon, const char* name, const Request& request) {
  std::printf("| %s |", name);
  for (const int64_t length : {int64_t{300}, kHour, kWeek}) {
    std::vector<double> ms;
    // At each alignment, since that decides how many rows are read.
    for (int i = 0; i < 9; ++i) {
      const auto start = std::chrono::steady_clock::now();
      daemon.Ask<Reply>(request, kWeek - length + int64_t{i} * 17, kWeek - int64_t{i} * 5);
      ms.push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
              .count());
    }
    std::ranges::sort(ms);
    std::printf(" %.1f (%.1f) |", ms[4], ms[8]);
  }
  std::printf("\n");
}

void Run() {
  const rig::ScratchDirectory dir;
  std::optional<SimulatedDaemon> daemon(HistoryOptions{dir.path()});
  std::optional<ScriptedAgent> agent(std::in_place, daemon->registry);
  std::mt19937_64 random(1);
  const std::vector<std::string> stacks = MakeStacks(random);
  // A few stacks have most of the waits.
  const auto some_stack = [&] { return random() % (1 + random() % (1 + random() % kStacks)); };
  int64_t most_bytes = 0;
  int64_t waits = 0;
  const auto start = std::chrono::steady_clock::now();
  for (int64_t second = 0; second < kWeek; ++second) {
    // Until the last two hours, every eighth second has the load of eight. What is kept of that
    // time is coarser than that, so it comes out the same.
    const int seconds = second >= kWeek - 2 * kHour ? 1 : second % 8 == 7 ? 8 : 0;
    if (seconds == 0) continue;
    for (int i = 0; i < 100 * seconds; ++i, ++waits) {
      const size_t stack = some_stack();
      const ScriptedWait wait{static_cast<int64_t>(1 + random() % kThreads), second * kSecondNs + i,
                              int64_t{10'000} << random() % 12, stacks[stack],
                              static_cast<uint32_t>(1 + stack % 20)};
      if (i % 5 == 0)
        agent->Sample({wait}, wire::v1::HOLDING_OWNED,
                      1 + static_cast<int64_t>(random() % kThreads), stacks[some_stack()],
                      20 * kMs);
      agent->Ended(wait);
    }
    for (int i = 0; i < 2 * seconds; ++i)
      agent->YoungPause(second * kSecondNs + (1 + i) * kMs,
                        2000 + static_cast<int64_t>(random() % 30'000));
    for (int i = 0; i < 230; ++i)
      agent->Gauge(
          absl::StrCat("counter", i),
          i % 2 == 0 ? int64_t{i} << 20 : second * i + static_cast<int64_t>(random() % 100'000));
    daemon->now_ns += (seconds - 1) * kSecondNs;
    daemon->Pass(*agent, second);
    most_bytes = std::max(most_bytes, BytesIn(dir.path()));
  }
  std::printf("A week of %lld waits took %.0f s, and at most %.0f MB on disk. Fault: '%s'\n",
              static_cast<long long>(waits),
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
              static_cast<double>(most_bytes) / (1 << 20), daemon->history->fault().c_str());
  agent.reset();
  daemon.reset();
  const auto restart = std::chrono::steady_clock::now();
  daemon.emplace(HistoryOptions{dir.path()});
  const double restart_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - restart).count();
  std::printf("A restart took %.2f s, and then had %lld waits\n\n", restart_seconds,
              static_cast<long long>(
                  daemon->Ask<v1::QueryLocksResponse>(v1::QueryLocksRequest()).total().count()));

  std::printf(
      "| Query, median (slowest) in ms | 5 minutes | An hour | The week |\n|---|---|---|---|\n");
  for (const auto& [name, key] : {std::pair("Locks by class", v1::LOCK_KEY_LOCK_CLASS),
                                  {"Locks by waiter stack", v1::LOCK_KEY_WAITER_STACK},
                                  {"Locks by owner stack", v1::LOCK_KEY_OWNER_STACK}}) {
    v1::QueryLocksRequest locks;
    locks.add_group_by(key);
    TimeQuery<v1::QueryLocksResponse>(*daemon, name, locks);
  }
  TimeQuery<v1::GetGcResponse>(*daemon, "GC, with 1,000 pauses", v1::GetGcRequest());
  TimeQuery<v1::GetSafepointsResponse>(*daemon, "Safepoints", v1::GetSafepointsRequest());
  v1::GetCountersRequest counters;
  counters.add_globs("*");
  TimeQuery<v1::GetCountersResponse>(*daemon, "Counters", counters);
  v1::GetSeriesRequest series;
  series.add_globs("jvmtap.counter1?");
  TimeQuery<v1::GetSeriesResponse>(*daemon, "Ten series of 300 points", series);
  TimeQuery<v1::DiagnoseResponse>(*daemon, "Diagnose", v1::DiagnoseRequest());
}

}  // namespace
}  // namespace jvmtap::daemon

int main() { return jvmtap::rig::RunBenchmark(jvmtap::daemon::Run); }

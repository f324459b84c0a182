#include "daemon/serve/memory_readings.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "daemon/memory/baselines.h"
#include "daemon/memory/growth.h"
#include "daemon/memory/memory_uses.h"
#include "daemon/serve/replies.h"

namespace jvmtap::daemon {
namespace {

// Detail and histograms of a large JVM take many seconds.
constexpr absl::Duration kMemoryPausePatience = absl::Seconds(60);
constexpr absl::Duration kMemoryPatience = absl::Seconds(9);

// The JVM's own counters as of a time.
class OwnFigures {
 public:
  OwnFigures(const Jvm& jvm, int64_t time_ns)
      : counters_(jvm.counters), reading_(counters_.ReadingAt(time_ns)) {}

  std::optional<int64_t> operator[](const std::string& name) const {
    return counters_.OwnIn(reading_, name);
  }
  int64_t time_ns() const { return reading_.time_ns; }

 private:
  const CounterHistory& counters_;
  const CounterReading reading_;
};

void AddPastResident(const OwnFigures& past, v1::ResidentMemory& resident) {
  resident.set_rss_bytes(*past[kRssCounter]);
  resident.set_peak_rss_bytes(past[kPeakRssCounter].value_or(0));
  resident.set_swap_bytes(past[kSwapCounter].value_or(0));
  for (int number = 1; number <= v1::MemoryUse_MAX; ++number) {
    const auto use = static_cast<v1::MemoryUse>(number);
    const std::optional<int64_t> bytes = past[CounterOfUse(use)];
    if (!bytes) continue;
    v1::ResidentRow& row = *resident.add_rows();
    row.set_use(use);
    row.set_name(NameOfUse(use));
    row.set_resident_bytes(*bytes);
  }
}

// Counters have lost the categories' spelling, so that is taken from the newest summary.
void AddPastSummary(const OwnFigures& past, const v1::MemorySummary& newest,
                    v1::MemorySummary& summary) {
  const auto fill = [&](const std::string& name, v1::MemoryCategory& category) {
    category.set_name(name);
    category.set_committed_bytes(past[CountersOfCategory(name) + "committed_bytes"].value_or(0));
    category.set_reserved_bytes(past[CountersOfCategory(name) + "reserved_bytes"].value_or(0));
  };
  fill("Total", *summary.mutable_total());
  for (const v1::MemoryCategory& category : newest.categories())
    fill(category.name(), *summary.add_categories());
  summary.set_class_count(*past[kClassCountCounter]);
  summary.set_thread_count(past[kThreadCountCounter].value_or(0));
}

// By counter, oldest first; the nearer to the end of the range, the finer.
std::map<std::string, std::vector<SizeAt>> MemorySizesIn(const Jvm& jvm, Interval range) {
  std::map<std::string, std::vector<SizeAt>> sizes;
  const int64_t end_ns = std::min(range.until_ns, jvm.now_ns());
  int64_t since_ns = std::max(range.since_ns, jvm.start_ns());
  for (const int64_t age_seconds : {3600, 90, 0}) {
    const int64_t until_ns = end_ns - age_seconds * kSecondNs;
    if (until_ns < since_ns) continue;
    const CounterSeries series =
        jvm.counters.Series({since_ns, until_ns + 1}, 120, [](const std::string& name) {
          return name.starts_with("jvmtap.memory.") || absl::EndsWith(name, kHeapAfterGcCounter) ||
                 absl::EndsWith(name, kHeapFloorCounter);
        });
    for (const auto& [name, numbers] : series.numbers) {
      std::vector<SizeAt>& known = sizes[name];
      for (size_t i = 0; i < numbers.size(); ++i) {
        const int64_t uptime_ns = series.times_ns[i] - jvm.start_ns();
        if (numbers[i] && (known.empty() || uptime_ns > known.back().uptime_ns))
          known.push_back({uptime_ns, *numbers[i]});
      }
    }
    since_ns = until_ns;
  }
  return sizes;
}

// Under every collector, the first of its counters is for young collections and the others are not.
// JDK 8 has none for G1's marking. Where they cannot tell, a heap that is this full has been
// marked.
bool CollectedOldObjects(const Jvm& jvm, Interval range, const OwnFigures& figures) {
  const auto& perf_data = jvm.counters.perf_data();
  if ((!perf_data.ok() || (jvm.identity().java_major() == 8 && CollectorOf(*perf_data) == "G1")) &&
      figures[kHeapAfterGcCounter].value_or(0) >
          figures["heap.max_bytes"].value_or(INT64_MAX) / 10 * 7)
    return true;
  const CounterReadings readings = jvm.counters.Read(range, [](const std::string& name) {
    return name == "sun.gc.collector.1.invocations" || name == "sun.gc.collector.2.invocations";
  });
  // ZGC on JDK 11 has no such counters, and each of its pauses is part of a marking cycle.
  if (readings.counters.empty() && perf_data.ok() && CollectorOf(*perf_data) == "ZGC")
    return !jvm.gc.Pauses(range, 1, 0).empty();
  return std::ranges::any_of(readings.counters,
                             [](const v1::Counter& counter) { return counter.change() > 0; });
}

// The uses that have limits of their own. The JVM collects when it gets there, so what may be
// garbage does not count.
void ConsiderPools(const Jvm& jvm, const OwnFigures& now, v1::GetMemoryResponse& reply) {
  const auto consider = [&](v1::MemoryUse use, v1::MemoryLimit limit, const char* used,
                            const char* most) {
    const auto growth = std::ranges::find(reply.growth(), use, &v1::MemoryGrowth::use);
    if (growth == reply.growth().end() || growth->may_be_garbage() || now[most].value_or(0) <= 0)
      return;
    const OwnFigures before(jvm,
                            jvm.FromWallNs(google::protobuf::util::TimeUtil::TimestampToNanoseconds(
                                growth->range().since())));
    // The row of direct buffers also holds what comes from Unsafe, to which no limit applies.
    if (now[used].value_or(0) - before[used].value_or(0) > growth->grown_bytes() / 2)
      ConsiderLimit(limit, static_cast<double>(*now[most] - now[used].value_or(0)),
                    growth->bytes_per_second(), reply);
  };
  consider(v1::MEMORY_USE_METASPACE, v1::MEMORY_LIMIT_METASPACE, "pools.metaspace.committed_bytes",
           "pools.metaspace.max_bytes");
  consider(v1::MEMORY_USE_DIRECT_BUFFERS, v1::MEMORY_LIMIT_DIRECT_BUFFERS,
           "buffers.direct.capacity_bytes", "buffers.direct.max_bytes");
}

}  // namespace

absl::StatusOr<std::string> AskAboutMemory(Jvm& jvm, wire::v1::MemoryTask task, uint32_t seconds) {
  wire::v1::MemoryRequest request;
  request.set_task(task);
  {
    const absl::MutexLock lock(&jvm.mutex);
    request.set_token(++jvm.memory.last_token);
    jvm.memory.answers[request.token()];
  }
  wire::v1::DaemonFrame frame;
  frame.set_command(wire::v1::COMMAND_READ_NATIVE_MEMORY);
  frame.set_seconds(seconds);
  frame.set_argument(request.SerializeAsString());
  const bool pauses = task == wire::v1::MEMORY_TASK_DETAIL ||
                      task == wire::v1::MEMORY_TASK_LIVE_CLASSES ||
                      task == wire::v1::MEMORY_TASK_ALL_CLASSES;
  absl::Status status =
      jvm.Command(std::move(frame), pauses ? kMemoryPausePatience : kMemoryPatience);
  const absl::MutexLock lock(&jvm.mutex);
  MemoryState::Answer answer = std::move(jvm.memory.answers.extract(request.token()).mapped());
  if (!status.ok()) return status;
  if (!answer.refusal.empty())
    return absl::FailedPreconditionError(jvm.identity().name() + ": " + answer.refusal);
  return std::move(answer.text);
}

absl::StatusOr<v1::Baseline> MemoryAt(Jvm& jvm, int64_t time_ns) {
  v1::Baseline latest = Baselines(jvm.documents).Latest();
  if (!latest.has_time())
    return NoData(jvm, "memory data", wire::v1::FEATURE_RESIDENT_MEMORY,
                  absl::UnavailableError("none has arrived yet"));
  // A bundle that was cut short still has the figures from when it was made.
  const int64_t latest_ns =
      jvm.FromWallNs(google::protobuf::util::TimeUtil::TimestampToNanoseconds(latest.time()));
  const bool is_cut = jvm.bundle_number != 0 && latest_ns > jvm.now_ns() + kSecondNs;
  if (time_ns >= jvm.now_ns() && !is_cut) return latest;
  OwnFigures past(jvm, time_ns);
  if (!past[kRssCounter]) {
    return absl::OutOfRangeError("no memory data for " + jvm.identity().name() +
                                 " from as early as that");
  }
  v1::Baseline figures;
  *figures.mutable_time() = ToRange(jvm, {past.time_ns(), past.time_ns()}).until();
  AddPastResident(past, *figures.mutable_resident());
  *figures.mutable_resident()->mutable_time() = figures.time();
  if (past[kClassCountCounter]) {
    AddPastSummary(past, latest.summary(), *figures.mutable_summary());
    *figures.mutable_summary()->mutable_time() = figures.time();
  }
  return figures;
}

int64_t EarliestMemoryNs(const Jvm& jvm) {
  const auto wanted = [&](const std::string& name) {
    return name == "jvmtap." + CounterOfUse(v1::MEMORY_USE_JAVA_HEAP);
  };
  const int64_t oldest_ns = jvm.counters.OldestTimeNs();
  if (oldest_ns == 0) return jvm.now_ns();
  // The first readings may lack the rows, which come from another of the agent's threads.
  const CounterSeries first =
      jvm.counters.Series({oldest_ns, oldest_ns + 30 * kSecondNs}, 60, wanted);
  for (const auto& [name, numbers] : first.numbers) {
    const auto found = std::ranges::find_if(numbers, &std::optional<int64_t>::has_value);
    if (found != numbers.end()) return first.times_ns[found - numbers.begin()];
  }
  return oldest_ns;
}

std::string WhyNoFreshSummary(const Jvm& jvm) {
  const std::string reason = jvm.Unavailable(wire::v1::FEATURE_NATIVE_MEMORY);
  return reason.empty() && jvm.connected() ? std::string(jvm.memory.summary_status.message())
                                           : reason;
}

void DescribeMemoryGrowth(const Jvm& jvm, Interval range, v1::GetMemoryResponse& reply) {
  const OwnFigures figures(jvm, range.until_ns);
  if (const std::optional<int64_t> used = figures["cgroup.memory.used_bytes"]) {
    v1::ContainerMemory& container = *reply.mutable_container();
    container.set_used_bytes(*used);
    container.set_page_cache_bytes(std::min(*used, figures[kPageCacheCounter].value_or(0)));
    if (const std::optional<int64_t> limit = figures["cgroup.memory.limit_bytes"])
      container.set_limit_bytes(*limit);
  }
  std::map<std::string, std::vector<SizeAt>> sizes = MemorySizesIn(jvm, range);
  const auto from_start = [&](int64_t since_ns, int64_t until_ns) {
    return Interval{jvm.start_ns() + since_ns, jvm.start_ns() + until_ns};
  };
  const std::vector<SizeAt>& always = sizes["jvmtap." + CounterOfUse(v1::MEMORY_USE_REMAINDER)];
  if (always.empty()) return;
  *reply.mutable_range() =
      ToRange(jvm, from_start(always.front().uptime_ns, always.back().uptime_ns));
  const char* heap_counter = kHeapAfterGcCounter;
  for (int number = 1; number <= v1::MemoryUse_MAX; ++number) {
    const auto use = static_cast<v1::MemoryUse>(number);
    // A healthy heap's resident size grows too, as garbage reaches more of its pages.
    const bool is_heap = use == v1::MEMORY_USE_JAVA_HEAP;
    const auto trend_of = [&](const std::string& counter) {
      return FindTrend(sizes["jvmtap." + counter], use, reply.resident().rss_bytes());
    };
    std::optional<Trend> trend = trend_of(is_heap ? kHeapAfterGcCounter : CounterOfUse(use));
    // A leak that begins late stays for long below the peaks of earlier garbage.
    if (is_heap && !trend) trend = trend_of(heap_counter = kHeapFloorCounter);
    const bool holds_heap =
        use == v1::MEMORY_USE_REMAINDER && !figures[CounterOfUse(v1::MEMORY_USE_JAVA_HEAP)];
    if (!trend || (holds_heap && trend->grown_bytes <= figures["heap.committed_bytes"])) continue;
    v1::MemoryGrowth& growth = *reply.add_growth();
    growth.set_use(use);
    growth.set_name(NameOfUse(use));
    growth.set_bytes_per_second(trend->bytes_per_second);
    growth.set_grown_bytes(trend->grown_bytes);
    const Interval stretch = from_start(trend->stretch.since_ns, trend->stretch.until_ns);
    *growth.mutable_range() = ToRange(jvm, stretch);
    const bool awaits_collection =
        is_heap || use == v1::MEMORY_USE_DIRECT_BUFFERS || use == v1::MEMORY_USE_METASPACE;
    growth.set_may_be_garbage(awaits_collection && !CollectedOldObjects(jvm, stretch, figures));
  }
  std::stable_sort(
      reply.mutable_growth()->begin(), reply.mutable_growth()->end(),
      [](const auto& a, const auto& b) { return a.bytes_per_second() > b.bytes_per_second(); });
  std::optional<HeapRoom> heap;
  if (const std::optional<int64_t> largest = figures["heap.max_bytes"]) {
    heap = {*largest - figures[heap_counter].value_or(0),
            std::max<int64_t>(
                0, *largest - figures[CounterOfUse(v1::MEMORY_USE_JAVA_HEAP)].value_or(0))};
  }
  SetTimeLeft(heap, reply);
  ConsiderPools(jvm, figures, reply);
}

}  // namespace jvmtap::daemon

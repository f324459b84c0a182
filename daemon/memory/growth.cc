#include "daemon/memory/growth.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace jvmtap::daemon {
namespace {

constexpr size_t kSlices = 5;
constexpr int64_t kShortestStretchNs = 11 * kSecondNs;
constexpr int64_t kWarmUpNs = 600 * kSecondNs;
constexpr double kLongestTimeLeftSeconds = 10.0 * 365 * 24 * 3600;

// Early on, and over short stretches, a healthy JVM moves by tens of megabytes.
int64_t LeastGrowth(Interval stretch, v1::MemoryUse use, int64_t rss_bytes) {
  const bool warming_up = stretch.since_ns < kWarmUpNs;
  // The JVM's own work at start-up is in all the others.
  const bool is_applications = use == v1::MEMORY_USE_JAVA_HEAP ||
                               use == v1::MEMORY_USE_DIRECT_BUFFERS ||
                               use == v1::MEMORY_USE_NATIVE_MALLOC;
  const int64_t megabytes = warming_up                        ? (is_applications ? 28 : 56)
                            : stretch.length_ns() < kWarmUpNs ? 24
                                                              : 8;
  return std::max(megabytes << 20, rss_bytes / 100);
}

// The lowest size in each slice of the stretch must rise from each to the next, without slowing
// down much. Saw-teeth leave those floors level, a burst lifts only one, and warm-up flattens.
std::optional<Trend> SteadyRise(std::span<const SizeAt> sizes, Interval stretch,
                                int64_t least_bytes) {
  std::array<std::optional<SizeAt>, kSlices> floors;
  int64_t highest_before = 0;
  for (const SizeAt& size : sizes) {
    if (size.uptime_ns < stretch.since_ns) {
      highest_before = std::max(highest_before, size.bytes);
      continue;
    }
    auto& floor = floors[std::min<size_t>(
        kSlices - 1, (size.uptime_ns - stretch.since_ns) / (stretch.length_ns() / kSlices))];
    if (!floor || size.bytes < floor->bytes) floor = size;
  }
  if (!std::ranges::all_of(floors, &std::optional<SizeAt>::has_value)) return std::nullopt;
  const int64_t rise = floors.back()->bytes - floors.front()->bytes;
  // Ground that has been covered before may be the rising edge of a tooth.
  if (floors.back()->bytes - std::max(floors.front()->bytes, highest_before) < least_bytes)
    return std::nullopt;
  int rising = 0;
  for (size_t i = 1; i < kSlices; ++i) {
    const int64_t step = floors[i]->bytes - floors[i - 1]->bytes;
    if (step < -rise / 10 || step > rise * 6 / 10) return std::nullopt;
    rising += step >= rise / 12 ? 1 : 0;
  }
  const int64_t second_half = floors.back()->bytes - floors[kSlices / 2]->bytes;
  const bool goes_on = sizes.back().bytes - floors[kSlices - 2]->bytes >= rise / 6;
  // A stretch that began before the growth did would understate its rate.
  const bool had_begun = floors[1]->bytes - floors[0]->bytes >= rise / 7;
  if (rising < 3 || second_half < rise / 3 || !goes_on || !had_begun) return std::nullopt;

  // The least-squares line through the floors.
  double mean_seconds = 0;
  for (const auto& floor : floors)
    mean_seconds += static_cast<double>(floor->uptime_ns) / kSecondNs / kSlices;
  double covariance = 0;
  double variance = 0;
  for (const auto& floor : floors) {
    const double seconds = static_cast<double>(floor->uptime_ns) / kSecondNs - mean_seconds;
    covariance += seconds * static_cast<double>(floor->bytes - floors.front()->bytes);
    variance += seconds * seconds;
  }
  const double rate = covariance / variance;
  return Trend{stretch, std::llround(rate * static_cast<double>(stretch.length_ns()) / kSecondNs),
               rate};
}

}  // namespace

std::optional<Trend> FindTrend(std::span<const SizeAt> sizes, v1::MemoryUse use,
                               int64_t rss_bytes) {
  if (sizes.empty()) return std::nullopt;
  const int64_t end_ns = sizes.back().uptime_ns;
  // The first fifth of a young JVM's life is start-up.
  const int64_t start_ns = std::max(sizes.front().uptime_ns, std::min(end_ns / 5, kWarmUpNs));
  sizes = {std::ranges::lower_bound(sizes, start_ns, {}, &SizeAt::uptime_ns), sizes.end()};
  for (int64_t length_ns = end_ns - start_ns; length_ns >= kShortestStretchNs;
       length_ns = length_ns * 3 / 4) {
    const Interval stretch{end_ns - length_ns, end_ns};
    if (auto trend = SteadyRise(sizes, stretch, LeastGrowth(stretch, use, rss_bytes))) return trend;
  }
  return std::nullopt;
}

void ConsiderLimit(v1::MemoryLimit limit, double room_bytes, double rate,
                   v1::GetMemoryResponse& reply) {
  using google::protobuf::util::TimeUtil;
  const double soonest =
      reply.has_time_left()
          ? static_cast<double>(TimeUtil::DurationToMilliseconds(reply.time_left())) / 1000
          : kLongestTimeLeftSeconds;
  if (rate <= 0 || room_bytes / rate >= soonest) return;
  reply.set_limit(limit);
  *reply.mutable_time_left() =
      TimeUtil::MillisecondsToDuration(std::llround(std::max(0.0, room_bytes / rate) * 1000));
}

void SetTimeLeft(const std::optional<HeapRoom>& heap, v1::GetMemoryResponse& reply) {
  double heap_rate = 0;
  double native_rate = 0;
  bool heap_is_doubtful = false;
  for (const v1::MemoryGrowth& growth : reply.growth()) {
    heap_is_doubtful |= growth.use() == v1::MEMORY_USE_JAVA_HEAP && growth.may_be_garbage();
    // The kernel drops mapped files' pages when it needs room.
    if (growth.use() != v1::MEMORY_USE_MAPPED_FILES)
      (growth.use() == v1::MEMORY_USE_JAVA_HEAP ? heap_rate : native_rate) +=
          growth.bytes_per_second();
  }
  const v1::ContainerMemory& container = reply.container();
  // What may be garbage must not hide a native leak's way to the container's limit.
  if (heap && !(heap_is_doubtful && native_rate > 0 && container.has_limit_bytes()))
    ConsiderLimit(v1::MEMORY_LIMIT_JAVA_HEAP, static_cast<double>(heap->free_bytes), heap_rate,
                  reply);
  if (!container.has_limit_bytes()) return;
  const auto room = static_cast<double>(container.limit_bytes() - container.used_bytes() +
                                        container.page_cache_bytes());
  // A growing heap adds to the container's use only until all of it is resident.
  const double untouched = heap ? static_cast<double>(heap->untouched_bytes) : room;
  if (heap_rate * room <= untouched * (heap_rate + native_rate)) {
    ConsiderLimit(v1::MEMORY_LIMIT_CONTAINER, room, heap_rate + native_rate, reply);
  } else {
    ConsiderLimit(v1::MEMORY_LIMIT_CONTAINER, room - untouched, native_rate, reply);
  }
}

}  // namespace jvmtap::daemon

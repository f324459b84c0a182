// Tells steady growth from warm-up, bursts and the collector's saw-teeth, and where it will end.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "daemon/series/timeline.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

struct SizeAt {
  // Since the JVM's start.
  int64_t uptime_ns;
  int64_t bytes;
};

struct Trend {
  // In uptime.
  Interval stretch;
  int64_t grown_bytes;
  double bytes_per_second;
};

// The longest steady rise that lasts to the last of `sizes`, which are oldest first.
std::optional<Trend> FindTrend(std::span<const SizeAt> sizes, v1::MemoryUse use, int64_t rss_bytes);

struct HeapRoom {
  // Until the heap in use is at its maximum.
  int64_t free_bytes;
  // Until all of the largest heap is resident.
  int64_t untouched_bytes;
};

// Sets time_left and limit from the reply's growth and container.
void SetTimeLeft(const std::optional<HeapRoom>& heap, v1::GetMemoryResponse& reply);
// Sets them to this limit if it is reached sooner.
void ConsiderLimit(v1::MemoryLimit limit, double room_bytes, double rate,
                   v1::GetMemoryResponse& reply);

}  // namespace jvmtap::daemon

#include "daemon/metrics/counter_series.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace jvmtap::daemon {
namespace {

struct DirectSeries {
  Family family;
  const char* counter;
  const char* labels = "";
};

constexpr Family kCpu{"jvmtap_cpu_seconds_total", "counter", "CPU time of the process."};
constexpr Family kBuffers{"jvmtap_buffer_bytes", "gauge", "Memory of NIO buffers."};

constexpr DirectSeries kOwnSeries[] = {
    {{"jvmtap_heap_used_bytes", "gauge", "Java heap in use."}, "jvmtap.heap.used_bytes"},
    {{"jvmtap_heap_committed_bytes", "gauge", "Java heap committed."},
     "jvmtap.heap.committed_bytes"},
    {{"jvmtap_heap_max_bytes", "gauge", "The limit of the Java heap."}, "jvmtap.heap.max_bytes"},
    {{"jvmtap_code_cache_used_bytes", "gauge", "Code cache in use."},
     "jvmtap.pools.code_cache.used_bytes"},
    {{"jvmtap_code_cache_max_bytes", "gauge", "The limit of the code cache."},
     "jvmtap.pools.code_cache.max_bytes"},
    {kBuffers, "jvmtap.buffers.direct.used_bytes", R"(,pool="direct")"},
    {kBuffers, "jvmtap.buffers.mapped.used_bytes", R"(,pool="mapped")"},
    {kCpu, "jvmtap.process.user_cpu_ns", R"(,mode="user")"},
    {kCpu, "jvmtap.process.system_cpu_ns", R"(,mode="system")"},
    {{"jvmtap_cgroup_cpu_periods_total", "counter", "Scheduling periods of the JVM's cgroup."},
     "jvmtap.cgroup.cpu.periods"},
    {{"jvmtap_cgroup_cpu_throttled_periods_total", "counter",
      "Periods in which the cgroup used up its CPU quota."},
     "jvmtap.cgroup.cpu.throttled_periods"},
    {{"jvmtap_cgroup_cpu_throttled_seconds_total", "counter",
      "Time that the cgroup was throttled."},
     "jvmtap.cgroup.cpu.throttled_ns"},
    {{"jvmtap_cgroup_memory_used_bytes", "gauge", "Memory of the cgroup, with its page cache."},
     "jvmtap.cgroup.memory.used_bytes"},
    {{"jvmtap_cgroup_memory_page_cache_bytes", "gauge",
      "The part of it that the kernel can take back."},
     "jvmtap.cgroup.memory.page_cache_bytes"},
    {{"jvmtap_cgroup_memory_limit_bytes", "gauge", "The cgroup's memory limit, if it has one."},
     "jvmtap.cgroup.memory.limit_bytes"},
};

}  // namespace

v1::GetCountersRequest CounterValues::Request() {
  v1::GetCountersRequest request;
  for (const char* glob : {"jvmtap.*", "java.[ct]*", "java.property.java.v*", "sun.gc.co*",
                           "sun.gc.generation.?.[ms]*", "sun.rt.vmInitDoneTime"}) {
    request.add_globs(glob);
  }
  return request;
}

const v1::Counter* CounterValues::Find(const std::string& name) const {
  const auto found = std::ranges::lower_bound(reply_.counters(), name, {}, &v1::Counter::name);
  return found != reply_.counters().end() && found->name() == name ? &*found : nullptr;
}

std::optional<double> CounterValues::Number(const std::string& name) const {
  const v1::Counter* counter = Find(name);
  if (counter == nullptr || !counter->has_number()) return std::nullopt;
  return counter->has_ns() ? Seconds(counter->ns()) : static_cast<double>(counter->number());
}

std::optional<double> CounterValues::Sum(std::initializer_list<const char*> names) const {
  double sum = 0;
  for (const char* name : names) {
    const std::optional<double> number = Number(name);
    if (!number) return std::nullopt;
    sum += *number;
  }
  return sum;
}

std::string CounterValues::Text(const std::string& name) const {
  const v1::Counter* counter = Find(name);
  return counter != nullptr ? counter->text() : "";
}

void AddOwnCounterSeries(const CounterValues& counters, JvmSeries& series) {
  for (const DirectSeries& direct : kOwnSeries)
    series.Add(direct.family, counters.Number(direct.counter), direct.labels);
  AddThreadStates({"jvmtap_threads", "gauge", "Platform threads by state."}, counters, series);
}

void AddThreadStates(const Family& family, const CounterValues& counters, JvmSeries& series) {
  for (const char* state : {"RUNNABLE", "BLOCKED", "WAITING", "TIMED_WAITING"}) {
    series.Add(family, counters.Number("jvmtap.threads." + absl::AsciiStrToLower(state)),
               Label("state", state));
  }
}

}  // namespace jvmtap::daemon

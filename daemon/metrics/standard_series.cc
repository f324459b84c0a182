// What the MXBeans would say, worked out from counters. A quantity that the counters do not give
// exactly has no series.
#include <cmath>

#include "absl/strings/str_cat.h"
#include "daemon/metrics/counter_series.h"

namespace jvmtap::daemon {
namespace {

using Bytes = std::optional<double>;

// MemoryUsage's value for "no limit".
constexpr double kUndefined = -1;

struct Usage {
  Bytes used{};
  Bytes committed{};
  Bytes max{};
  Bytes init{};
};

// The MXBeans' names under one collector. Null where there is none, or it counts something else.
struct Collector {
  // How the name of its counters' collector 1, or else 2, begins.
  const char* mark;
  // Eden, survivor and old; or only the last, for the whole heap.
  std::array<const char*, 3> pools;
  // By the counters' number.
  std::array<const char*, 3> beans;
};

constexpr std::array kParallelPools = {"PS Eden Space", "PS Survivor Space", "PS Old Gen"};
constexpr std::array kSerialPools = {"Eden Space", "Survivor Space", "Tenured Gen"};
constexpr Collector kCollectors[] = {
    {"G1",
     {"G1 Eden Space", "G1 Survivor Space", "G1 Old Gen"},
     {"G1 Young Generation", "G1 Old Generation", "G1 Concurrent GC"}},
    {"PS", kParallelPools, {"PS Scavenge", "PS MarkSweep"}},
    {"Parallel", kParallelPools, {"PS Scavenge", "PS MarkSweep"}},
    {"MSC", kSerialPools, {"Copy", "MarkSweepCompact"}},
    {"Serial", kSerialPools, {"Copy", "MarkSweepCompact"}},
    {"CMS", {"Par Eden Space", "Par Survivor Space", "CMS Old Gen"}, {"ParNew"}},
    {"ZGC major", {}, {"ZGC Minor Pauses", nullptr, "ZGC Major Pauses"}},
    {"Z concurrent", {nullptr, nullptr, "ZHeap"}, {nullptr, nullptr, "ZGC Pauses"}},
    {"Shenandoah", {nullptr, nullptr, "Shenandoah"}, {}},
};

const Collector* CollectorIn(const CounterValues& counters) {
  for (const char* name : {"sun.gc.collector.1.name", "sun.gc.collector.2.name"}) {
    const std::string text = counters.Text(name);
    for (const Collector& collector : kCollectors) {
      if (text.starts_with(collector.mark)) return &collector;
    }
  }
  return nullptr;
}

void AddPool(const char* pool, const Usage& usage, JvmSeries& series) {
  const std::string label = Label("pool", pool);
  series.Add({"jvm_memory_pool_used_bytes", "gauge", "Memory in use in a pool."}, usage.used,
             label);
  series.Add({"jvm_memory_pool_committed_bytes", "gauge", "Memory committed for a pool."},
             usage.committed, label);
  series.Add({"jvm_memory_pool_max_bytes", "gauge", "The limit of a pool, or -1."}, usage.max,
             label);
  series.Add({"jvm_memory_pool_init_bytes", "gauge", "The first size of a pool."}, usage.init,
             label);
}

void AddArea(const char* area, const Usage& usage, JvmSeries& series) {
  const std::string label = Label("area", area);
  series.Add({"jvm_memory_used_bytes", "gauge", "Memory in use in an area."}, usage.used, label);
  series.Add({"jvm_memory_committed_bytes", "gauge", "Memory committed for an area."},
             usage.committed, label);
  series.Add({"jvm_memory_max_bytes", "gauge", "The limit of an area, or -1."}, usage.max, label);
  series.Add({"jvm_memory_init_bytes", "gauge", "The first size of an area."}, usage.init, label);
}

// `space` is such as "0.space.1".
Usage SpaceUsage(const CounterValues& counters, const char* space) {
  const auto size = [&](const char* what) -> Bytes {
    const Bytes bytes = counters.Number(absl::StrCat("sun.gc.generation.", space, ".", what));
    // G1 adds a few bytes to each, so that jstat never divides by zero.
    return bytes ? Bytes(std::floor(*bytes / 1024) * 1024) : bytes;
  };
  return {{}, size("capacity"), size("maxCapacity"), size("initCapacity")};
}

// Returns the heap's first size, if the spaces tell it.
Bytes AddGenerations(const CounterValues& counters, const Collector& collector, JvmSeries& series) {
  Usage eden = SpaceUsage(counters, "0.space.0");
  const Usage s0 = SpaceUsage(counters, "0.space.1");
  const Usage s1 = SpaceUsage(counters, "0.space.2");
  Usage old = SpaceUsage(counters, "1.space.0");
  for (const Usage& space : {eden, s0, s1, old}) {
    if (!space.committed || !space.init) return std::nullopt;
  }
  // The pool is the survivor space that holds objects, which cannot be told while both are empty.
  const bool is_g1 = collector.mark == std::string_view("G1");
  const bool is_s0 = counters.Number("sun.gc.generation.0.space.1.used") > 0;
  const bool is_s1 = counters.Number("sun.gc.generation.0.space.2.used") > 0 || is_g1;
  Usage survivor = is_s0 ? s0 : s1;
  if (is_s0 == is_s1 && s0.committed != s1.committed) survivor.committed.reset();
  if (is_g1) {
    eden.max = survivor.max = kUndefined;
  } else {
    // The other collectors make these counters before they size the spaces.
    eden.init = survivor.init = std::nullopt;
  }
  if (collector.pools[0] == kParallelPools[0]) {
    survivor.max = survivor.committed;
    eden.max = counters.Number("sun.gc.generation.0.maxCapacity");
    if (eden.max) *eden.max -= *s0.committed + *s1.committed;
  }
  eden.used = counters.Number("jvmtap.pools.eden.used_bytes");
  survivor.used =
      counters.Sum({"sun.gc.generation.0.space.1.used", "sun.gc.generation.0.space.2.used"});
  old.used = counters.Number("sun.gc.generation.1.space.0.used");
  AddPool(collector.pools[0], eden, series);
  AddPool(collector.pools[1], survivor, series);
  AddPool(collector.pools[2], old, series);
  return is_g1 ? Bytes(*eden.init + *old.init) : std::nullopt;
}

void AddMemoryAreas(const CounterValues& counters, const Collector* collector, JvmSeries& series) {
  Usage heap{counters.Number("jvmtap.heap.used_bytes"),
             counters.Number("jvmtap.heap.committed_bytes"),
             counters.Number("jvmtap.heap.max_bytes")};
  if (collector != nullptr && collector->pools[0] != nullptr) {
    heap.init = AddGenerations(counters, *collector, series);
  } else if (collector != nullptr && collector->pools[2] != nullptr) {
    AddPool(collector->pools[2], heap, series);
  }
  AddArea("heap", heap, series);

  const auto pool = [&](const char* name) {
    const auto figure = [&](const char* what) {
      return counters.Number(absl::StrCat("jvmtap.pools.", name, what));
    };
    return Usage{figure(".used_bytes"), figure(".committed_bytes"), figure(".max_bytes")};
  };
  AddPool("Metaspace", pool("metaspace"), series);
  AddPool("Compressed Class Space", pool("class_space"), series);
  const bool is_segmented = pool("code_stubs").used.has_value();
  if (is_segmented) {
    AddPool("CodeHeap 'non-nmethods'", pool("code_stubs"), series);
    AddPool("CodeHeap 'profiled nmethods'", pool("code_profiled"), series);
    AddPool("CodeHeap 'non-profiled nmethods'", pool("code_optimised"), series);
  } else {
    AddPool("CodeCache", pool("code_cache"), series);
  }
  // The MXBean adds up its pools, although the class space is a part of metaspace.
  Bytes used =
      counters.Sum({"jvmtap.pools.metaspace.used_bytes", "jvmtap.pools.code_cache.used_bytes"});
  if (used) *used += pool("class_space").used.value_or(0);
  AddArea("nonheap", {used}, series);
}

void AddCollections(const CounterValues& counters, const Collector& collector, JvmSeries& series) {
  for (size_t i = 0; i < collector.beans.size(); ++i) {
    const char* bean = collector.beans[i];
    const auto count = counters.Number(absl::StrCat("sun.gc.collector.", i, ".invocations"));
    const auto seconds = counters.Number(absl::StrCat("sun.gc.collector.", i, ".time"));
    if (bean == nullptr || !count || !seconds) continue;
    if (bean == std::string_view("G1 Concurrent GC") && counters.jvm().java_major() < 20) continue;
    series.AddSummary({"jvm_gc_collection_seconds", "summary", "Collections and their time."},
                      *count, *seconds, Label("gc", bean));
  }
}

void AddRuntimeInfo(const CounterValues& counters, JvmSeries& series) {
  const std::string vendor = counters.Text("java.property.java.vm.vendor");
  if (vendor.empty()) return;
  std::string version = counters.jvm().vm_version();
  // Until JDK 9, HotSpot had release numbers of its own.
  if (counters.jvm().java_major() == 8) {
    version = counters.Text("java.property.java.version") +
              version.substr(std::min(version.rfind('-'), version.size()));
  }
  const bool is_oracle = counters.Text("java.property.java.vm.name").starts_with("Java HotSpot");
  series.Add({"jvm_runtime_info", "gauge", "The Java runtime."}, 1,
             Label("runtime",
                   is_oracle ? "Java(TM) SE Runtime Environment" : "OpenJDK Runtime Environment") +
                 Label("vendor", vendor) + Label("version", version));
}

}  // namespace

void AddStandardSeries(const CounterValues& counters, JvmSeries& series) {
  const auto add = [&](const Family& family, std::initializer_list<const char*> names) {
    series.Add(family, counters.Sum(names));
  };
  const Collector* collector = CollectorIn(counters);
  AddMemoryAreas(counters, collector, series);
  if (collector != nullptr) AddCollections(counters, *collector, series);
  AddRuntimeInfo(counters, series);

  add({"jvm_threads_current", "gauge", "Live platform threads."}, {"java.threads.live"});
  add({"jvm_threads_daemon", "gauge", "Live daemon threads."}, {"java.threads.daemon"});
  add({"jvm_threads_peak", "gauge", "The most threads alive at once."}, {"java.threads.livePeak"});
  add({"jvm_threads_started_total", "counter", "Threads started."}, {"java.threads.started"});
  AddThreadStates({"jvm_threads_state", "gauge", "Platform threads by state."}, counters, series);

  const auto loaded = counters.Sum({"java.cls.loadedClasses", "java.cls.sharedLoadedClasses"});
  const auto unloaded =
      counters.Sum({"java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses"});
  series.Add({"jvm_classes_loaded_total", "counter", "Classes loaded."}, loaded);
  series.Add({"jvm_classes_unloaded_total", "counter", "Classes unloaded."}, unloaded);
  if (loaded && unloaded)
    series.Add({"jvm_classes_currently_loaded", "gauge", "Classes now loaded."},
               *loaded - *unloaded);
  add({"jvm_compilation_time_seconds_total", "counter", "Time of the JIT compilers."},
      {"java.ci.totalTime"});

  for (const char* pool : {"direct", "mapped"}) {
    const auto buffers = [&](const Family& family, const char* what) {
      series.Add(family, counters.Number(absl::StrCat("jvmtap.buffers.", pool, what)),
                 Label("pool", pool));
    };
    buffers({"jvm_buffer_pool_used_bytes", "gauge", "Memory of NIO buffers."}, ".used_bytes");
    buffers({"jvm_buffer_pool_capacity_bytes", "gauge", "Capacity of NIO buffers."},
            ".capacity_bytes");
    buffers({"jvm_buffer_pool_used_buffers", "gauge", "NIO buffers."}, ".count");
  }

  add({"process_cpu_seconds_total", "counter", "CPU time of the JVM's process."},
      {"jvmtap.process.user_cpu_ns", "jvmtap.process.system_cpu_ns"});
  add({"process_open_fds", "gauge", "Open file descriptors."}, {"jvmtap.process.descriptors"});
  add({"process_max_fds", "gauge", "The limit of file descriptors."},
      {"jvmtap.process.max_descriptors"});
  add({"process_resident_memory_bytes", "gauge", "Resident memory."},
      {"jvmtap.process.resident_bytes"});
  add({"process_virtual_memory_bytes", "gauge", "Address space."},
      {"jvmtap.process.virtual_bytes"});
  if (const auto ms = counters.Number("sun.rt.vmInitDoneTime"); ms > 0)
    series.Add({"process_start_time_seconds", "gauge", "When the JVM started."}, *ms / 1000);
}

}  // namespace jvmtap::daemon

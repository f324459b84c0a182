// Growth of memory and of threads, and sizes that cannot fit the container.
#include <google/protobuf/util/time_util.h>

#include <cmath>
#include <span>

#include "absl/strings/str_cat.h"
#include "daemon/diagnose/examination.h"
#include "proto/units.h"

namespace jvmtap::daemon {
namespace {

struct Remedy {
  v1::FindingKind kind;
  const char* advice;
};

Remedy RemedyFor(v1::MemoryUse use) {
  switch (use) {
    case v1::MEMORY_USE_JAVA_HEAP:
      return {v1::FINDING_KIND_HEAP_GROWTH,
              "sample heap allocations to see which sites' objects stay, or diff two baselines "
              "with class histograms"};
    case v1::MEMORY_USE_METASPACE:
      return {v1::FINDING_KIND_METASPACE_GROWTH,
              "look for class loaders or generated classes that are never let go"};
    case v1::MEMORY_USE_THREAD_STACKS:
      return {v1::FINDING_KIND_THREAD_GROWTH,
              "look for executors and timers that are made again and again and never shut down"};
    case v1::MEMORY_USE_DIRECT_BUFFERS:
      return {v1::FINDING_KIND_NATIVE_GROWTH,
              "look for direct buffers that stay reachable or are not released; at "
              "-XX:MaxDirectMemorySize a leak of ByteBuffers becomes an error with a stack"};
    case v1::MEMORY_USE_MALLOC_RETAINED:
      return {
          v1::FINDING_KIND_NATIVE_GROWTH,
          "malloc keeps what has been freed: try MALLOC_ARENA_MAX=2 or -XX:TrimNativeHeapInterval"};
    case v1::MEMORY_USE_NATIVE_MALLOC:
    case v1::MEMORY_USE_MALLOC:
      return {v1::FINDING_KIND_NATIVE_GROWTH,
              "sample native allocations to find the Java caller; an Inflater or Deflater that is "
              "never ended is a common one"};
    default:
      return {v1::FINDING_KIND_NATIVE_GROWTH,
              "take a baseline now, and diff it later to see the category"};
  }
}

void AddGrowth(Examination& jvm, const v1::GetMemoryResponse& memory,
               const v1::MemoryGrowth& growth) {
  using google::protobuf::util::TimeUtil;
  const Remedy remedy = RemedyFor(growth.use());
  // What grows more slowly is often dragged along by the fastest.
  const double urgency = !memory.has_time_left()
                             ? 0
                             : 3600.0 / (3600 + static_cast<double>(memory.time_left().seconds()));
  // Until its first old collection, a healthy heap rises as steadily as one that leaks.
  const bool is_doubtful = growth.use() == v1::MEMORY_USE_JAVA_HEAP && growth.may_be_garbage();
  const double severity = (is_doubtful ? 0.2 : 0.5 + 0.45 * urgency) * growth.bytes_per_second() /
                          memory.growth(0).bytes_per_second();
  v1::Finding& finding =
      jvm.Add(remedy.kind, severity, "memory keeps growing: " + growth.name(),
              absl::StrCat(units::Bytes(growth.grown_bytes()), " in ",
                           units::Duration(TimeUtil::DurationToNanoseconds(growth.range().until() -
                                                                           growth.range().since())),
                           ", or ", units::Bytes(std::llround(growth.bytes_per_second())), "/s"),
              remedy.advice, "memory");
  for (const v1::ResidentRow& row : memory.resident().rows()) {
    if (row.use() != growth.use()) continue;
    finding.add_evidence(absl::StrCat(
        row.name(), ": ", units::Bytes(row.resident_bytes()), " of ",
        units::Bytes(memory.resident().rss_bytes()), " resident at ",
        TimeUtil::ToString(TimeUtil::SecondsToTimestamp(memory.resident().time().seconds()))));
  }
  if (growth.may_be_garbage())
    finding.add_evidence(
        "unconfirmed: no marking cycle or full collection ran meanwhile, so it may be garbage");
  if (memory.has_time_left()) {
    finding.add_evidence(absl::StrCat(
        units::LimitName(memory.limit()), " is ",
        units::Duration(std::min<int64_t>(memory.time_left().seconds(), 1'000'000'000) *
                        1'000'000'000),
        " away at this rate"));
  }
}

// A thread that does little has few resident pages, so its number tells sooner.
void CheckThreads(Examination& jvm) {
  constexpr size_t kParts = 4;
  const std::vector<double> counts = jvm.SeriesOf("java.threads.live", 40, jvm.range());
  if (counts.size() < 3 * kParts)
    return jvm.NotChecked("the number of threads", "the range has too few readings");
  std::vector<double> floors;
  floors.reserve(kParts + 1);
  for (size_t part = 0; part < kParts; ++part)
    floors.push_back(std::ranges::min(
        std::span(counts).subspan(counts.size() * part / kParts, counts.size() / kParts)));
  floors.push_back(counts.back());
  // A pool that has filled up rises at first and is then flat.
  const double rise = floors.back() - floors.front();
  if (rise < 250 ||
      std::ranges::adjacent_find(
          floors, [&](double a, double b) { return b - a < rise / 10; }) != floors.end())
    return;
  const std::string evidence =
      absl::StrCat("live threads rose steadily from ", floors.front(), " to ", floors.back());
  // It then is the cause of whatever else grows.
  double severity = 0.5;
  for (v1::Finding& finding : *jvm.reply.mutable_findings()) {
    if (finding.kind() == v1::FINDING_KIND_THREAD_GROWTH) return finding.add_evidence(evidence);
    if (finding.kind() == v1::FINDING_KIND_NATIVE_GROWTH)
      severity = std::max(severity, finding.severity() + 0.01);
  }
  jvm.Add(v1::FINDING_KIND_THREAD_GROWTH, severity, "the number of threads keeps growing",
          absl::StrCat(rise, " more threads"), RemedyFor(v1::MEMORY_USE_THREAD_STACKS).advice,
          "threads")
      .add_evidence(evidence);
}

void CheckFit(Examination& jvm, const v1::GetMemoryResponse& memory) {
  if (std::ranges::count(memory.resident().rows(), v1::MEMORY_USE_JAVA_HEAP,
                         &v1::ResidentRow::use) == 0) {
    return jvm.NotChecked("the fit to a memory limit, and slow growth of native memory",
                          "the heap's pages cannot be told from others: see jvmtap memory");
  }
  const std::optional<int64_t> heap_max = jvm.Number("jvmtap.heap.max_bytes");
  if (!memory.container().has_limit_bytes() || !heap_max) return;
  // The kernel takes mapped files back before it kills.
  int64_t rest = 0;
  for (const v1::ResidentRow& row : memory.resident().rows())
    rest += row.use() == v1::MEMORY_USE_JAVA_HEAP || row.use() == v1::MEMORY_USE_MAPPED_FILES
                ? 0
                : row.resident_bytes();
  const int64_t limit = memory.container().limit_bytes();
  if (*heap_max + rest <= limit) return;
  const double used_share =
      static_cast<double>(memory.container().used_bytes() - memory.container().page_cache_bytes()) /
      static_cast<double>(limit);
  v1::Finding& finding = jvm.Add(
      v1::FINDING_KIND_LIMIT_MISFIT, 0.1 + 0.35 * std::min(1.0, used_share),
      "a full heap cannot fit the container's limit",
      absl::StrCat("it is ", units::Bytes(*heap_max + rest - limit),
                   " over, so the kernel will kill the JVM before it throws OutOfMemoryError"),
      "lower -Xmx or -XX:MaxRAMPercentage, or raise the limit", "memory");
  finding.add_evidence(absl::StrCat("the heap may take ", units::Bytes(*heap_max),
                                    ", the rest has ", units::Bytes(rest), ", and the limit is ",
                                    units::Bytes(limit)));
}

}  // namespace

void CheckMemory(Examination& jvm) {
  if (jvm.memory.ok()) {
    v1::GetMemoryResponse& memory = *jvm.memory;
    // The kernel takes those pages back, so reading a mapped file is no leak.
    const auto files =
        std::ranges::find(memory.growth(), v1::MEMORY_USE_MAPPED_FILES, &v1::MemoryGrowth::use);
    if (files != memory.growth().end()) memory.mutable_growth()->erase(files);
    for (const v1::MemoryGrowth& growth : memory.growth()) AddGrowth(jvm, memory, growth);
    CheckFit(jvm, memory);
    v1::Vitals& vitals = *jvm.reply.mutable_vitals();
    if (memory.has_resident()) vitals.set_resident_bytes(memory.resident().rss_bytes());
    if (memory.container().has_limit_bytes())
      vitals.set_memory_limit_bytes(memory.container().limit_bytes());
    if (memory.has_container())
      vitals.set_memory_used_bytes(memory.container().used_bytes() -
                                   memory.container().page_cache_bytes());
  } else {
    jvm.NotChecked("growth of memory", jvm.memory.status().message());
  }
  CheckThreads(jvm);
}

}  // namespace jvmtap::daemon

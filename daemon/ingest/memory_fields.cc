#include "daemon/ingest/memory_fields.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <ranges>

#include "daemon/ingest/java_text.h"
#include "daemon/memory/baselines.h"
#include "daemon/memory/memory_uses.h"
#include "daemon/memory/nmt_summary.h"
#include "daemon/memory/report_text.h"
#include "proto/pause_sizes.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxAnswerBytes = 64 << 20;
constexpr int64_t kCalmNs = 3 * kSecondNs;
constexpr int64_t kLongestStartUpNs = 300 * kSecondNs;

int64_t MemorySize(uint64_t bytes) {
  return static_cast<int64_t>(std::min<uint64_t>(bytes, kLargestSize));
}

std::optional<int64_t> SizeIf(bool is_set, uint64_t bytes) {
  return is_set ? std::optional(MemorySize(bytes)) : std::nullopt;
}

google::protobuf::Timestamp WallTimeOfReading(const Jvm& jvm, int64_t monotonic_ns) {
  return google::protobuf::util::TimeUtil::NanosecondsToTimestamp(jvm.ToWallNs(monotonic_ns));
}

// Files and the kernel's records of them, but not shared memory, which it cannot drop. The first
// names are cgroup v1's.
std::optional<int64_t> PageCacheIn(const std::string& statistics) {
  for (const std::string prefix : {"\ntotal_", "\n"}) {
    if (const auto active = FigureAfter(statistics, prefix + "active_file "))
      return *active + FigureAfter(statistics, prefix + "inactive_file ").value_or(0) +
             FigureAfter(statistics, "\nslab_reclaimable ").value_or(0);
  }
  return std::nullopt;
}

// What is committed on the line of a report that has `key`.
int64_t CommittedOnLine(absl::string_view text, const char* key) {
  text.remove_prefix(std::min(text.find(key), text.size()));
  text = text.substr(0, text.find('\n'));
  return FigureAfter(text, "reserved,").value_or(FigureAfter(text, "committed").value_or(0));
}

void ApplyMemoryAnswer(const wire::v1::MemoryAnswer& part, MemoryState& memory) {
  const auto found = memory.answers.find(part.token());
  if (found == memory.answers.end()) return;
  MemoryState::Answer& answer = found->second;
  if (!part.refusal().empty())
    answer.refusal = PlainText(part.refusal(), wire::v1::LIMIT_TEXT_BYTES);
  if (answer.text.size() + part.text().size() > kMaxAnswerBytes)
    answer.refusal = "the JVM's answer is over 64 MB";
  if (answer.refusal.empty()) answer.text += ToUtf8(part.text());
}

}  // namespace

absl::Status MemoryFields::Apply(const wire::v1::AgentFrame& frame, const SymbolTable& symbols,
                                 Jvm& jvm) {
  if (frame.has_hello()) jvm.memory.sampling.clear();
  ApplyJvmSizes(frame, jvm);
  bool changed = false;
  for (const wire::v1::MemoryFields& fields : frame.memory()) {
    if (fields.has_native_memory()) ApplySummary(fields.native_memory(), jvm);
    if (fields.has_layout()) ApplyLayout(fields, jvm);
    if (fields.has_answer()) ApplyMemoryAnswer(fields.answer(), jvm.memory);
    changed |= fields.has_native_memory() || fields.has_layout();
    if (!fields.has_allocations()) continue;
    ReadNewPauses(jvm);
    const v1::AllocationKind kind =
        fields.allocations().task() == wire::v1::MEMORY_TASK_SAMPLE_NATIVE
            ? v1::ALLOCATION_KIND_NATIVE
            : v1::ALLOCATION_KIND_HEAP;
    absl::Status status =
        allocations_[kind].Apply(kind, fields.allocations(), symbols, collections_, jvm);
    if (!status.ok()) return status;
  }
  for (const wire::v1::Report& report : frame.reports()) {
    if (report.name() == "memory.stat")
      jvm.counters.SetOwn(kPageCacheCounter, PageCacheIn(report.text()));
    if (report.name() != "status") continue;
    ApplyStatus(report.text(), jvm);
    ReadNewPauses(jvm);
    changed = true;
  }
  if (changed) Publish(jvm);
  return absl::OkStatus();
}

void MemoryFields::ApplyJvmSizes(const wire::v1::AgentFrame& frame, const Jvm& jvm) {
  sizes_.java_major = jvm.identity().java_major();
  for (const wire::v1::Statistic& gauge : frame.gauges()) {
    if (gauge.name() == "heap.committed_bytes")
      sizes_.heap_committed_bytes = MemorySize(gauge.value());
    if (gauge.name() == "buffers.direct.used_bytes")
      sizes_.direct_bytes = MemorySize(gauge.value());
  }
  for (const wire::v1::Statistic& statistic : frame.statistics()) {
    if (statistic.name() == "agent_memory_bytes")
      sizes_.agent_bytes = MemorySize(statistic.value());
  }
  for (const wire::v1::Report& report : frame.reports()) {
    const absl::string_view text = report.text();
    if (report.name() == "GC.heap_info") {
      sizes_.class_space_bytes = CommittedOnLine(text, "class space");
      sizes_.metaspace_bytes = CommittedOnLine(text, "Metaspace");
    } else if (report.name().starts_with("VM.metaspace")) {
      const absl::string_view space =
          text.substr(std::min(text.find("Virtual space:"), text.size()));
      sizes_.class_space_bytes = CommittedOnLine(space, "Class space:");
      sizes_.metaspace_bytes = sizes_.class_space_bytes + CommittedOnLine(space, "bytes reserved");
    }
  }
}

void MemoryFields::ApplySummary(const wire::v1::NativeMemory& reading, Jvm& jvm) {
  absl::StatusOr<v1::MemorySummary> summary = ParseNmtSummary(reading.summary());
  jvm.memory.summary_status = summary.status();
  if (!summary.ok()) return;
  const auto set = [&](const v1::MemoryCategory& category, int64_t factor) {
    const std::string prefix = CountersOfCategory(category.name());
    jvm.counters.SetOwn(prefix + "committed_bytes", category.committed_bytes() * factor);
    jvm.counters.SetOwn(prefix + "reserved_bytes", category.reserved_bytes() * factor);
  };
  // A category that has shrunk to nothing is no longer listed.
  if (sizes_.tracking) {
    for (const v1::MemoryCategory& category : sizes_.tracking->categories()) {
      if (CategoryOf(*summary, category.name()).name().empty()) set(category, 0);
    }
  }
  for (const v1::MemoryCategory& category : summary->categories()) set(category, 1);
  set(summary->total(), 1);
  jvm.counters.SetOwn(kClassCountCounter, summary->class_count());
  jvm.counters.SetOwn(kThreadCountCounter, summary->thread_count());
  *summary->mutable_time() = WallTimeOfReading(
      jvm, static_cast<int64_t>(std::min<uint64_t>(reading.monotonic_ns(), jvm.now_ns())));
  sizes_.tracking = *std::move(summary);
}

void MemoryFields::ApplyLayout(const wire::v1::MemoryFields& fields, Jvm& jvm) {
  const wire::v1::MemoryLayout& layout = fields.layout();
  ApplyStatus(layout.status(), jvm);
  if (!process_) return;
  account_.SetLayout({process_->rss_bytes, MemorySize(layout.heap_bytes()),
                      MemorySize(layout.shared_heap_bytes()), MemorySize(layout.code_bytes()),
                      MemorySize(layout.stack_bytes()), MemorySize(layout.arena_bytes()),
                      MemorySize(layout.block_bytes()), MemorySize(layout.file_copy_bytes()),
                      SizeIf(layout.has_startup_bytes(), layout.startup_bytes()),
                      MemorySize(layout.other_bytes()), PlainText(layout.other_allocator(), 256),
                      SizeIf(layout.has_small_free_bytes(), layout.small_free_bytes())});
  if (fields.has_malloc_totals()) {
    const wire::v1::MallocTotals& totals = fields.malloc_totals();
    account_.SetAllocatorTotals(
        {MemorySize(totals.arena_used_bytes()), MemorySize(totals.arena_free_bytes()),
         MemorySize(totals.block_bytes()), totals.narrow()},
        sizes_);
    malloc_read_ns_ = jvm.now_ns();
  }
  account_.Divide(sizes_);
}

void MemoryFields::ApplyStatus(const std::string& text, Jvm& jvm) {
  const std::optional<int64_t> rss = FigureAfter(text, "\nVmRSS:");
  if (!rss) return;
  const auto size = [&](const char* key) { return FigureAfter(text, key).value_or(0); };
  process_ = {*rss, FigureAfter(text, "\nRssAnon:").value_or(*rss), size("\nVmHWM:"),
              size("\nVmSwap:"), size("\nHugetlbPages:")};
  jvm.counters.SetOwn("process.virtual_bytes", size("\nVmSize:"));
}

void MemoryFields::ReadNewPauses(Jvm& jvm) {
  // A concurrent collector's sizes are added to a pause some time after it.
  const int64_t since_ns = std::max(last_sized_pause_ns_, jvm.now_ns() - 60 * kSecondNs);
  const std::vector<v1::GcPause> pauses = jvm.gc.Pauses({since_ns, INT64_MAX}, 0);
  for (const v1::GcPause& pause : pauses | std::views::reverse) {
    const int64_t start_ns =
        google::protobuf::util::TimeUtil::TimestampToNanoseconds(pause.start_time());
    if (start_ns > last_pause_ns_) collections_.Add(last_pause_ns_ = start_ns, pause);
    if (const int64_t marked_ns = collections_.MarkedBeforeNs(INT64_MAX);
        std::exchange(marked_ns_, marked_ns) != marked_ns && least_left_bytes_) {
      jvm.counters.SetOwn(kHeapFloorCounter, std::exchange(least_left_bytes_, std::nullopt));
    }
    if (!TellsSurvivors(pause)) continue;
    last_sized_pause_ns_ = start_ns;
    if (marked_ns_ != 0)
      least_left_bytes_ = std::min(pause.heap_after_bytes(), least_left_bytes_.value_or(INT64_MAX));
    jvm.counters.SetOwn(kHeapAfterGcCounter, pause.heap_after_bytes());
  }
}

void MemoryFields::Publish(Jvm& jvm) {
  v1::Baseline figures;
  *figures.mutable_time() = WallTimeOfReading(jvm, jvm.now_ns());
  if (sizes_.tracking) *figures.mutable_summary() = *sizes_.tracking;
  if (process_) {
    v1::ResidentMemory& resident = *figures.mutable_resident() =
        account_.Describe(*process_, sizes_);
    *resident.mutable_time() = figures.time();
    if (account_.knows_retained())
      *resident.mutable_malloc_time() = WallTimeOfReading(jvm, malloc_read_ns_);
    if (const std::string why = jvm.Unavailable(wire::v1::FEATURE_RESIDENT_MEMORY); !why.empty())
      resident.add_notes("resident pages are not being counted: " + why);
    else if (const std::string old = jvm.Unavailable(wire::v1::FEATURE_RUNTIME_REPORTS);
             !old.empty())
      resident.add_notes(old);
    jvm.counters.SetOwn(kRssCounter, resident.rss_bytes());
    jvm.counters.SetOwn(kPeakRssCounter, resident.peak_rss_bytes());
    jvm.counters.SetOwn(kSwapCounter, resident.swap_bytes());
    for (int number = 1; number <= v1::MemoryUse_MAX; ++number) {
      const auto use = static_cast<v1::MemoryUse>(number);
      const auto row = std::ranges::find(resident.rows(), use, &v1::ResidentRow::use);
      jvm.counters.SetOwn(CounterOfUse(use), row != resident.rows().end()
                                                 ? std::optional(row->resident_bytes())
                                                 : std::nullopt);
    }
    TakeAutomaticBaseline(figures, jvm);
  }
  Baselines(jvm.documents).SetLatest(figures);
}

// Start-up is over when class loading has died down, or at the latest after some minutes.
void MemoryFields::TakeAutomaticBaseline(const v1::Baseline& figures, Jvm& jvm) {
  const int64_t attached_ns = account_.from_jvm_start() ? 0 : jvm.waits_since_ns.value_or(0);
  const int64_t elapsed_ns = jvm.now_ns() - std::max(jvm.start_ns(), attached_ns);
  const auto& perf_data = jvm.counters.perf_data();
  const int64_t classes =
      MemorySize(perf_data.ok() ? NumberOf(*perf_data, "java.cls.loadedClasses").value_or(0) : 0);
  if (calm_classes_ < 0 || classes > calm_classes_ + 20) {
    calm_classes_ = classes;
    calm_since_ns_ = jvm.now_ns();
  }
  // A daemon that comes later has missed the moment.
  if (elapsed_ns > kLongestStartUpNs + kCalmNs) return;
  if (jvm.now_ns() - calm_since_ns_ < kCalmNs && elapsed_ns < kLongestStartUpNs) return;
  v1::Baseline baseline = figures;
  baseline.set_label(account_.from_jvm_start() ? "startup" : "attach");
  Baselines(jvm.documents).AddAutomatic(baseline);
}

}  // namespace jvmtap::daemon

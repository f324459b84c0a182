#include "daemon/ingest/runtime_fields.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "daemon/counters/reports.h"
#include "daemon/counters/secrets.h"
#include "daemon/ingest/gc_snapshots.h"
#include "daemon/ingest/java_text.h"
#include "proto/conventions.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kLongestLine = 16 << 10;

// By default G1 logs only these three kinds, and without their tags.
const char* TagsOfUsualLine(re2::StringPiece text) {
  static const RE2 kBuffers(R"(^GC\(\d+\) (?:Young|Old) )", RE2::Latin1);
  if (!text.starts_with("GC(")) return "safepoint";
  return RE2::PartialMatch(text, kBuffers) ? "gc,plab" : "gc";
}

}  // namespace

void ApplyPerfData(std::string_view region, size_t capacity, bool mask_secrets, Jvm& jvm) {
  if (jvm.counters.RefreshPerfData(region)) return;
  absl::StatusOr<std::vector<PerfCounter>> counters = ParsePerfData(region, capacity);
  if (counters.ok()) {
    if (mask_secrets) MaskSecrets(*counters);
    for (PerfCounter& counter : *counters) {
      counter.name = ToUtf8(counter.name);
      if (auto* text = std::get_if<std::string>(&counter.value)) *text = ToUtf8(*text);
    }
  }
  jvm.counters.SetPerfData(std::move(counters), region);
}

void RuntimeFields::Apply(const wire::v1::AgentFrame& frame, Jvm& jvm) {
  if (!frame.perf_data().empty())
    ApplyPerfData(frame.perf_data(), frame.perf_data_capacity(), mask_secrets_, jvm);
  for (const wire::v1::Report& report : frame.reports())
    ApplyReport(report.name(), report.text(), jvm.counters);
  ApplyGauges(frame, jvm);
  if (!frame.threads().empty()) {
    for (const auto& [state, count] : jvm.threads.CountByState())
      jvm.counters.SetOwn("threads." + absl::AsciiStrToLower(state), count);
  }
  ApplyLog(frame, jvm);
  for (const wire::v1::GcSnapshots& snapshots : frame.gc_snapshots())
    ApplyGcSnapshots(snapshots, jvm);
  if (frame.has_open_waits()) {
    ApplyTotals(jvm);
    jvm.counters.Record(jvm.now_ns());
    jvm.stalled_since_ns =
        static_cast<int64_t>(std::min(frame.stalled_since_ns(), frame.monotonic_ns()));
  }
}

void RuntimeFields::ApplyTotals(Jvm& jvm) {
  if (!jvm.waits_since_ns && jvm.event_hub.has_state())
    jvm.waits_since_ns = std::min(jvm.event_hub.StateOf(Kind::kMonitorWait).since_ns(),
                                  jvm.event_hub.StateOf(Kind::kLockWait).since_ns());
  // A wait in progress is forgotten if the agent then drops it.
  wait_ns_ = std::max(wait_ns_, jvm.waits.TotalNs());
  jvm.counters.SetOwn("locks.wait_ns", wait_ns_, v1::VARIABILITY_MONOTONIC);
  const GcHistory::Totals& totals = jvm.gc.totals();
  if (std::exchange(pauses_, totals.pauses) == totals.pauses) return;
  jvm.counters.SetOwn("gc.pauses", totals.pauses, v1::VARIABILITY_MONOTONIC);
  jvm.counters.SetOwn("gc.pause_ns", totals.pause_ns, v1::VARIABILITY_MONOTONIC);
  const auto& ages = jvm.gc.last_young().ages();
  if (ages.empty()) return;
  for (int age = 1; age <= 15; ++age) {
    const auto found = std::ranges::find(ages, age, &v1::Age::age);
    jvm.counters.SetOwn(absl::StrFormat("gc.age.%02d_bytes", age),
                        found != ages.end() ? found->bytes() : 0);
  }
}

void RuntimeFields::ApplyGauges(const wire::v1::AgentFrame& frame, Jvm& jvm) {
  std::optional<int64_t> heap_used;
  for (const wire::v1::Statistic& gauge : frame.gauges()) {
    const auto value = static_cast<int64_t>(std::min<uint64_t>(gauge.value(), INT64_MAX));
    jvm.counters.SetOwn(
        ToUtf8(gauge.name().substr(0, 64)), value,
        gauge.name() == kFrozenGauge ? v1::VARIABILITY_MONOTONIC : v1::VARIABILITY_VARIABLE);
    if (gauge.name() == "heap.used_bytes") heap_used = value;
  }
  if (frame.perf_data().empty() || !jvm.counters.perf_data().ok()) return;
  const std::optional<HeapSpaces> spaces = SpacesOf(*jvm.counters.perf_data());
  if (!spaces) return;
  // Perf data lets eden go stale, but the other spaces change only in a collection. So eden is the
  // rest of the heap, unless a collection fell between the two readings.
  const int64_t collections = spaces->young_collections + spaces->full_collections;
  if (std::exchange(collections_, collections) == collections && heap_used) {
    jvm.counters.SetOwn(
        "pools.eden.used_bytes",
        std::max<int64_t>(0, *heap_used - spaces->survivor_bytes - spaces->old_bytes));
    jvm.counters.SetOwn("pools.survivor.used_bytes", spaces->survivor_bytes);
    jvm.counters.SetOwn("pools.old.used_bytes", spaces->old_bytes);
  }
}

void RuntimeFields::ApplyLog(const wire::v1::AgentFrame& frame, Jvm& jvm) {
  static const RE2 kDecorations(R"(^\[(\d{1,18})ns *\](?:\[([a-z,]+) *\])? ?)", RE2::Latin1);
  if (frame.log_gap() || (frame.has_hello() && frame.sequence() > 1)) {
    unfinished_line_.clear();
    gc_log_.AddGap(jvm.gc);
    NoteGap(jvm);
  }
  const std::string text = std::move(unfinished_line_) + frame.log();
  size_t start = 0;
  for (size_t end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
    re2::StringPiece line(&text[start], std::min(end - start, kLongestLine));
    int64_t time_ns = 0;
    std::string tags;
    bool understood = RE2::Consume(&line, kDecorations, &time_ns, &tags);
    time_ns = std::clamp(time_ns, jvm.start_ns(), jvm.now_ns());
    if (understood && tags.empty()) tags = TagsOfUsualLine(line);
    if (tags == "safepoint") gc_log_.EndPause(jvm.gc);
    if (understood) {
      NoteRecord(time_ns, jvm);
      understood = tags == "safepoint" ? jvm.safepoints.AddLine(time_ns, std::string(line))
                                       : gc_log_.AddLine(time_ns, tags, std::string(line), jvm.gc);
    }
    jvm.unknown_log_lines += understood ? 0 : 1;
  }
  unfinished_line_ = text.substr(start, kLongestLine);
}

}  // namespace jvmtap::daemon

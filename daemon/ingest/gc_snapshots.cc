#include "daemon/ingest/gc_snapshots.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "daemon/ingest/java_text.h"

namespace jvmtap::daemon {
namespace {

using Counters = std::vector<PerfCounter>;

constexpr int kOldestAge = 15;

// Small enough that sums cannot overflow.
int64_t Size(const Counters& counters, const std::string& name) {
  return std::clamp<int64_t>(NumberOf(counters, "sun.gc." + name).value_or(0), 0, int64_t{1} << 48);
}

v1::Evacuation EvacuationOf(const Counters& after, int64_t promoted_bytes) {
  v1::Evacuation evacuation;
  evacuation.set_tenuring_threshold(static_cast<int>(Size(after, "policy.tenuringThreshold")));
  if (promoted_bytes >= 0) evacuation.set_promoted_bytes(promoted_bytes);
  for (int age = 1; age <= kOldestAge; ++age) {
    const int64_t bytes = Size(after, absl::StrFormat("generation.0.agetable.bytes.%02d", age));
    if (bytes == 0) continue;
    v1::Age& row = *evacuation.add_ages();
    row.set_age(age);
    row.set_bytes(bytes);
  }
  return evacuation;
}

}  // namespace

std::optional<HeapSpaces> SpacesOf(const Counters& counters) {
  if (!NumberOf(counters, "sun.gc.generation.0.space.2.used")) return std::nullopt;
  return HeapSpaces{
      Size(counters, "generation.0.space.0.used"),
      Size(counters, "generation.0.space.0.capacity"),
      Size(counters, "generation.0.space.1.used") + Size(counters, "generation.0.space.2.used"),
      Size(counters, "generation.1.space.0.used"),
      Size(counters, "collector.0.invocations"),
      Size(counters, "collector.1.invocations")};
}

void NoteGap(Jvm& jvm) {
  if (jvm.gc.totals().pauses == 0 && jvm.pauses_since_ns == 0) jvm.pauses_since_ns = jvm.now_ns();
  jvm.gc.AddGap();
  ++jvm.log_gaps;
}

void NoteRecord(int64_t time_ns, Jvm& jvm) {
  if (jvm.gc.totals().pauses == 0) jvm.pauses_since_ns = std::min(jvm.pauses_since_ns, time_ns);
}

void ApplyGcSnapshots(const wire::v1::GcSnapshots& snapshots, Jvm& jvm) {
  const absl::StatusOr<Counters> before = ParsePerfData(snapshots.before(), 0);
  const absl::StatusOr<Counters> after = ParsePerfData(snapshots.after(), 0);
  const bool readable = before.ok() && after.ok() && snapshots.start_ns() <= snapshots.end_ns() &&
                        snapshots.end_ns() <= static_cast<uint64_t>(jvm.now_ns());
  if (snapshots.gap() || !readable) NoteGap(jvm);
  if (!readable) return;
  NoteRecord(static_cast<int64_t>(snapshots.start_ns()), jvm);

  v1::GcPause pause;
  pause.set_kind("Concurrent phase");
  pause.set_duration_ns(static_cast<int64_t>(snapshots.end_ns() - snapshots.start_ns()));
  const std::optional<HeapSpaces> from = SpacesOf(*before);
  const std::optional<HeapSpaces> to = SpacesOf(*after);
  const bool is_g1 = CollectorOf(*after) == "G1";
  const bool is_young = from && to && to->young_collections > from->young_collections;
  const bool is_full = from && to && to->full_collections > from->full_collections;
  if (is_young || is_full) {
    pause.set_kind(is_full ? "Full" : "Young");
    // The cause is current only while the collection runs.
    const std::string cause = TextOf(*after, "sun.gc.cause");
    pause.set_cause(
        ToUtf8((cause == "No GC" ? TextOf(*after, "sun.gc.lastCause") : cause).substr(0, 80)));
    pause.set_heap_after_bytes(to->used_bytes());
    // Only G1 keeps eden's counter current; but after a failed allocation, eden is full.
    if (is_g1) {
      pause.set_heap_before_bytes(from->used_bytes());
    } else if (is_young && pause.cause() == "Allocation Failure") {
      pause.set_heap_before_bytes(from->used_bytes() - from->eden_bytes +
                                  from->eden_capacity_bytes);
    }
    if (!is_full)
      *pause.mutable_evacuation() = EvacuationOf(*after, to->old_bytes - from->old_bytes);
  }
  // JDK 8's G1 publishes its age table as the next pause begins.
  jvm.gc.AddPause(static_cast<int64_t>(snapshots.end_ns()), std::move(pause),
                  is_g1 && jvm.identity().java_major() == 8);
}

}  // namespace jvmtap::daemon

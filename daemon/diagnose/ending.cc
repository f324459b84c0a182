// How a JVM ended. Neither the kernel's kill nor -XX:+ExitOnOutOfMemoryError leaves an event, so
// they are inferred from the last figures.
#include <google/protobuf/util/time_util.h>

#include <cmath>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "daemon/diagnose/examination.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "proto/pause_sizes.h"
#include "proto/units.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kRisingCollections = 8;
// A little more than the time between two.
constexpr int64_t kMetaspaceReadingSeconds = 7;

// The last value, or where it was heading by the time of the next reading but one.
double Heading(const std::vector<double>& values) {
  if (values.empty()) return 0;
  double step = 0;
  for (size_t i = 1; i < values.size(); ++i) step = std::max(step, values[i] - values[i - 1]);
  return values.back() + 2 * step;
}

// These are empty if there is no sign of it.
std::string SignOfLimit(const Examination& jvm, const v1::TimeRange& last_seconds) {
  if (!jvm.memory.ok() || !jvm.memory->container().has_limit_bytes()) return "";
  const v1::ContainerMemory& container = jvm.memory->container();
  const int64_t used = container.used_bytes() - container.page_cache_bytes();
  const std::vector<double> resident =
      jvm.SeriesOf("jvmtap.process.resident_bytes", 10, last_seconds);
  const double rise = resident.empty() ? 0 : Heading(resident) - resident.back();
  if (static_cast<double>(used) + rise < 0.95 * static_cast<double>(container.limit_bytes()))
    return "";
  return absl::StrCat("its cgroup last used ", units::Bytes(used), " of ",
                      units::Bytes(container.limit_bytes()));
}

using Pauses = std::vector<v1::GcPause>;

// Oldest first. The time that the JVM was stopped does not count against the last seconds: a large
// heap takes long to collect, or to dump.
Pauses LastPauses(const Examination& jvm, const v1::TimeRange& last_seconds) {
  using google::protobuf::util::TimeUtil;
  v1::GetSafepointsRequest stops;
  *stops.mutable_range() = last_seconds;
  const auto safepoints = jvm.Ask<v1::GetSafepointsResponse>(stops);
  const auto since =
      last_seconds.since() - jvm.reply.jvm().paused_for() -
      TimeUtil::NanosecondsToDuration(safepoints.ok() ? safepoints->totals().stopped_ns() : 0);
  v1::GetGcRequest latest;
  // A cycle of a concurrent collector has up to eight.
  latest.set_page_size(64);
  const auto gc = jvm.Ask<v1::GetGcResponse>(latest);
  Pauses pauses;
  if (!gc.ok()) return pauses;
  for (const v1::GcPause& pause : gc->pauses() | std::views::reverse) {
    if (pause.start_time() + TimeUtil::NanosecondsToDuration(pause.duration_ns()) >= since)
      pauses.push_back(pause);
  }
  return pauses;
}

// What a collector does when an allocation has failed and nothing else is left to try.
bool IsLastResort(const v1::GcPause& pause) {
  return pause.kind() == "Full" || pause.kind().starts_with("Degenerated") ||
         (pause.cause() == "Allocation Stall" && !pause.kind().starts_with("Young"));
}

std::string SignOfFullHeap(const Examination& jvm, const Pauses& pauses) {
  const std::optional<int64_t> most = jvm.Number("jvmtap.heap.max_bytes");
  if (!most) return "";
  // Only what a collection leaves tells a full heap from one that is due to be collected.
  std::vector<double> left;
  bool was_futile = false;
  for (const v1::GcPause& pause : pauses) {
    if (!TellsSurvivors(pause)) continue;
    left.push_back(static_cast<double>(pause.heap_after_bytes()));
    was_futile = was_futile || (IsLastResort(pause) && pause.heap_after_bytes() > *most / 10 * 8);
  }
  if (!was_futile && left.size() > kRisingCollections)
    left.erase(left.begin(), left.end() - kRisingCollections);
  if (left.empty() || (!was_futile && (left.back() < 0.6 * static_cast<double>(*most) ||
                                       Heading(left) < 0.95 * static_cast<double>(*most) ||
                                       !std::ranges::is_sorted(left))))
    return "";
  // The very last may have come after the error, which let go of much.
  return absl::StrCat("one of its last collections left ",
                      units::Bytes(std::llround(std::ranges::max(left))), " of a heap of ",
                      units::Bytes(*most));
}

// Before the JVM gives up on metaspace, it collects for that reason.
std::string SignOfFullMetaspace(const Examination& jvm, const Pauses& pauses) {
  const std::optional<int64_t> most = jvm.Number("jvmtap.pools.metaspace.max_bytes");
  if (!most) return "";
  const auto collected_for = [&](const char* cause) {
    return std::ranges::count(pauses, cause, &v1::GcPause::cause) != 0;
  };
  // JDK 8 shows the last try as part of the ordinary collection before it.
  if (collected_for("Metadata GC Clear Soft References") ||
      (jvm.reply.jvm().java_major() == 8 && collected_for("Metadata GC Threshold") &&
       jvm.Number("sun.gc.metaspace.capacity") > *most / 20 * 19))
    return "its metaspace had reached its limit of " + units::Bytes(*most);
  // With -XX:+ExitOnOutOfMemoryError, news of that collection is lost.
  if (jvm.reply.jvm().state() != v1::JVM_STATE_EXITED && jvm.memory.ok() &&
      jvm.memory->limit() == v1::MEMORY_LIMIT_METASPACE &&
      jvm.memory->time_left().seconds() < kMetaspaceReadingSeconds)
    return "its metaspace was about to reach its limit of " + units::Bytes(*most);
  return "";
}

// At the limit the JDK calls System.gc(), as a healthy JVM does again and again. It gives up only
// if nothing has been freed half a second later.
std::string SignOfFullBuffers(const Examination& jvm, const Pauses& pauses,
                              const google::protobuf::Timestamp& end) {
  using google::protobuf::util::TimeUtil;
  const int64_t most = jvm.Number("jvmtap.buffers.direct.max_bytes").value_or(0);
  const auto newest_first = pauses | std::views::reverse;
  const auto collection = std::ranges::find(newest_first, "System.gc()", &v1::GcPause::cause);
  if (most == 0 || collection == newest_first.end() ||
      end - collection->start_time() < TimeUtil::MillisecondsToDuration(500))
    return "";
  v1::TimeRange lately;
  *lately.mutable_since() = end - TimeUtil::SecondsToDuration(10);
  const std::vector<double> used = jvm.SeriesOf("jvmtap.buffers.direct.capacity_bytes", 20, lately);
  if (used.empty() || used.back() < 0.9 * static_cast<double>(most) ||
      !std::ranges::is_sorted(used))
    return "";
  return absl::StrCat("its direct buffers took ", units::Bytes(std::llround(used.back())), " of ",
                      units::Bytes(most));
}

}  // namespace

v1::Ending EndingOf(const Examination& jvm) {
  const v1::Jvm& about = jvm.reply.jvm();
  v1::Ending ending;
  *ending.mutable_time() = about.start_time() + about.uptime();
  v1::TimeRange last_seconds;
  *last_seconds.mutable_since() =
      ending.time() - google::protobuf::util::TimeUtil::SecondsToDuration(4);
  const auto conclude = [&](v1::EndingKind kind, bool inferred, const std::string& text) {
    ending.set_kind(kind);
    ending.set_inferred(inferred);
    ending.set_text(text);
    return ending;
  };
  if (about.ended_unwatched())
    return conclude(v1::ENDING_KIND_VANISHED, false,
                    "it still ran when the last daemon stopped, and has not connected since, so "
                    "how it ended is unknown");
  if (about.agent_version().empty())
    return conclude(v1::ENDING_KIND_VANISHED, false,
                    "its process has gone; without the agent, how is unknown");
  const bool exited = about.state() == v1::JVM_STATE_EXITED;
  if (const std::string sign = exited ? "" : SignOfLimit(jvm, last_seconds); !sign.empty())
    return conclude(v1::ENDING_KIND_KILLED_AT_LIMIT, true,
                    "it was probably killed at its container's memory limit: " + sign);
  const Pauses pauses = LastPauses(jvm, last_seconds);
  for (const std::string& sign : {SignOfFullHeap(jvm, pauses), SignOfFullMetaspace(jvm, pauses),
                                  SignOfFullBuffers(jvm, pauses, ending.time())}) {
    if (!sign.empty())
      return conclude(v1::ENDING_KIND_OUT_OF_MEMORY_ERROR, true,
                      "it probably ended on an OutOfMemoryError: " + sign);
  }
  return exited ? conclude(v1::ENDING_KIND_EXIT, false, "it exited in order")
                : conclude(v1::ENDING_KIND_VANISHED, false,
                           absl::StrCat(
                               "it vanished without notice, as after SIGKILL or a crash",
                               jvm.memory.ok() && jvm.gc.ok() ? "; no memory limit was near" : ""));
}

}  // namespace jvmtap::daemon

// How a JVM ended. Neither the kernel's kill nor -XX:+ExitOnOutOfMemoryError leaves an event, so
// they are inferred from the last figures.
#include <google/protobuf/util/time_util.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "daemon/diagnose/examination.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "proto/pause_sizes.h"
#include "proto/units.h"

namespace jvmtap::daemon {
namespace {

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

std::string SignOfFullHeap(const Examination& jvm, const v1::TimeRange& last_seconds) {
  const std::optional<int64_t> most = jvm.Number("jvmtap.heap.max_bytes");
  if (!most || !jvm.gc.ok()) return "";
  // The time that it was stopped does not count: a large heap takes long to collect, or to dump.
  using google::protobuf::util::TimeUtil;
  v1::GetSafepointsRequest request;
  *request.mutable_range() = last_seconds;
  const auto safepoints = jvm.Ask<v1::GetSafepointsResponse>(request);
  const auto since =
      last_seconds.since() - jvm.reply.jvm().paused_for() -
      TimeUtil::NanosecondsToDuration(safepoints.ok() ? safepoints->totals().stopped_ns() : 0);
  // Only what a collection leaves tells a full heap from one that is due to be collected.
  std::vector<double> left;
  bool was_futile = false;
  for (const v1::GcPause& pause : jvm.gc->pauses()) {
    if (!TellsSurvivors(pause) ||
        pause.start_time() + TimeUtil::NanosecondsToDuration(pause.duration_ns()) < since)
      continue;
    left.insert(left.begin(), static_cast<double>(pause.heap_after_bytes()));
    was_futile =
        was_futile || (pause.kind() == "Full" && pause.heap_after_bytes() > *most / 10 * 8);
  }
  if (left.empty() || (!was_futile && (left.back() < 0.6 * static_cast<double>(*most) ||
                                       Heading(left) < 0.95 * static_cast<double>(*most) ||
                                       !std::ranges::is_sorted(left))))
    return "";
  return absl::StrCat("its last collection left ", units::Bytes(std::llround(left.back())),
                      " of a heap of ", units::Bytes(*most));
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
  if (const std::string sign = SignOfFullHeap(jvm, last_seconds); !sign.empty())
    return conclude(v1::ENDING_KIND_OUT_OF_MEMORY_ERROR, true,
                    "it probably ended on an OutOfMemoryError: " + sign);
  return exited ? conclude(v1::ENDING_KIND_EXIT, false, "it exited in order")
                : conclude(v1::ENDING_KIND_VANISHED, false,
                           absl::StrCat(
                               "it vanished without notice, as after SIGKILL or a crash",
                               jvm.memory.ok() && jvm.gc.ok() ? "; no memory limit was near" : ""));
}

}  // namespace jvmtap::daemon

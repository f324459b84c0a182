#include "daemon/jvm/jvm.h"

#include <google/protobuf/util/time_util.h>

#include <utility>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {
namespace {

using google::protobuf::util::TimeUtil;

constexpr size_t kLockHistoryBytes = 8 << 20;
constexpr size_t kOtherHistoryBytes = 2 << 20;
constexpr char kNoAgent[] =
    "it has no agent: load one with jvmtap attach PID, or start it with jvmtap run";
constexpr int64_t kSilentAfterNs = 2 * kSecondNs;
constexpr absl::Duration kCommandPatience = absl::Seconds(5);

std::optional<wire::v1::Feature> FeatureOf(wire::v1::Command command) {
  switch (command) {
    case wire::v1::COMMAND_READ_NATIVE_MEMORY:
      return wire::v1::FEATURE_NATIVE_MEMORY;
    case wire::v1::COMMAND_LIST_THREADS:
    case wire::v1::COMMAND_DUMP_THREADS:
      return wire::v1::FEATURE_THREADS;
    default:
      return std::nullopt;
  }
}

}  // namespace

Jvm::Jvm(v1::Jvm identity, int64_t start_ns, uint64_t pid_namespace, Clock clock)
    : waits(start_ns, kLockHistoryBytes),
      other_waits(start_ns, kOtherHistoryBytes),
      counters(start_ns),
      safepoints(start_ns),
      gc(start_ns),
      identity_(std::move(identity)),
      start_ns_(start_ns),
      pid_namespace_(pid_namespace),
      clock_(std::move(clock)),
      now_ns_(start_ns),
      heard_at_ns_(clock_()) {}

absl::Status Jvm::Command(wire::v1::Command command, uint32_t seconds) {
  wire::v1::DaemonFrame frame;
  frame.set_command(command);
  frame.set_seconds(seconds);
  return Command(std::move(frame), kCommandPatience);
}

absl::Status Jvm::Command(wire::v1::DaemonFrame frame, absl::Duration patience) {
  if (!has_agent())
    return absl::FailedPreconditionError(absl::StrCat(identity_.name(), ": ", kNoAgent));
  const absl::MutexLock lock(&mutex);
  // An agent ignores a command that it does not know.
  if (const auto feature = FeatureOf(frame.command()); feature && !features.contains(*feature))
    return absl::FailedPreconditionError(
        absl::StrCat(identity_.name(), ": ", Unavailable(*feature)));
  const uint64_t connection = connection_;
  const uint64_t id = ++last_command_;
  pending_commands_.insert(id);
  frame.set_command_id(id);
  Send(frame);
  const auto over = [&] { return !pending_commands_.contains(id) || !IsCurrent(connection); };
  mutex.AwaitWithTimeout(absl::Condition(&over), patience);
  if (pending_commands_.erase(id) == 0) return absl::OkStatus();
  if (!IsCurrent(connection)) {
    return absl::FailedPreconditionError(absl::StrCat(identity_.name(), " is no longer running"));
  }
  return absl::AbortedError(absl::StrCat(identity_.name(), " did not answer within ",
                                         absl::FormatDuration(patience),
                                         ": it may be paused or stopped"));
}

uint64_t Jvm::Connect(AgentLink link) {
  link_ = std::move(link);
  unwatched_ = false;
  return ++connection_;
}

void Jvm::Disconnect(bool exited) {
  link_ = nullptr;
  exited_ = exited;
}

void Jvm::Heard(int64_t monotonic_ns, int64_t wall_ns) {
  now_ns_ = monotonic_ns;
  wall_offset_ns_ = wall_ns - monotonic_ns;
  heard_at_ns_ = clock_();
  waits.BeginFrame(monotonic_ns);
  other_waits.BeginFrame(monotonic_ns);
  counters.Advance(monotonic_ns);
  safepoints.Advance(monotonic_ns);
  gc.Advance(monotonic_ns);
}

v1::Jvm Jvm::Describe() const {
  v1::Jvm jvm = identity_;
  if (connected()) {
    jvm.set_state(AgeNs(now_ns_) >= kSilentAfterNs ? v1::JVM_STATE_SILENT
                  : stalled_since_ns != 0          ? v1::JVM_STATE_PAUSED
                                                   : v1::JVM_STATE_RUNNING);
  } else if (bundle_number != 0 && unwatched_) {
    jvm.set_state(v1::JVM_STATE_RECORDED);
  } else {
    jvm.set_state(exited_ ? v1::JVM_STATE_EXITED : v1::JVM_STATE_VANISHED);
    jvm.set_ended_unwatched(unwatched_);
  }
  *jvm.mutable_start_time() = TimeUtil::NanosecondsToTimestamp(ToWallNs(start_ns_));
  *jvm.mutable_uptime() = TimeUtil::NanosecondsToDuration(now_ns_ - start_ns_);
  *jvm.mutable_data_age() = TimeUtil::NanosecondsToDuration(AgeNs(now_ns_));
  if (stalled_since_ns != 0)
    *jvm.mutable_paused_for() = TimeUtil::NanosecondsToDuration(now_ns_ - stalled_since_ns);
  jvm.set_bundle_number(bundle_number);
  jvm.set_host_pid(host_pid);
  jvm.set_pid_namespace(pid_namespace_);
  return jvm;
}

std::string Jvm::Unavailable(wire::v1::Feature feature) const {
  if (!has_agent()) return feature == wire::v1::FEATURE_PERF_DATA ? "" : kNoAgent;
  if (!features.contains(feature))
    return "this JVM's agent is too old: restart it with a newer one";
  const auto shortfall = shortfalls.find(feature);
  return shortfall == shortfalls.end() ? "" : shortfall->second;
}

}  // namespace jvmtap::daemon

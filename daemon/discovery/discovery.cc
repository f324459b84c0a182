#include "daemon/discovery/discovery.h"

#include <google/protobuf/util/time_util.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "daemon/ingest/java_text.h"
#include "daemon/ingest/runtime_fields.h"

namespace jvmtap::daemon {
namespace {

constexpr absl::Duration kRefreshInterval = absl::Milliseconds(250);
constexpr int kRefreshesPerScan = 4;
constexpr int64_t kLongestRecheckNs = 60 * kSecondNs;
// By then a JVM has made its perf data file, if it makes one.
constexpr int64_t kStartUpNs = 3 * kSecondNs;

int64_t AgeNs(const ProcessStat& stat) {
  timespec boot{};
  clock_gettime(CLOCK_BOOTTIME, &boot);
  const int64_t start_ns =
      static_cast<int64_t>(stat.start_ticks) * (kSecondNs / sysconf(_SC_CLK_TCK));
  return std::max<int64_t>(0,
                           absl::ToInt64Nanoseconds(absl::DurationFromTimespec(boot)) - start_ns);
}

}  // namespace

Discovery::Discovery(pid_t root, Registry& registry, Clock clock, bool mask_secrets)
    : root_(root),
      registry_(registry),
      clock_(std::move(clock)),
      mask_secrets_(mask_secrets),
      thread_([this] { Run(); }) {}

void Discovery::Run() {
  int refreshes = 0;
  int intervals = 0;
  do {
    if (refreshes == 0) Scan();
    std::map<std::pair<dev_t, ino_t>, int> writers;
    for (const auto& [pid, watched] : watched_) {
      if (watched.jvm != nullptr && watched.file.ok()) ++writers[(*watched.file)->identity()];
    }
    for (auto at = watched_.begin(); at != watched_.end();) {
      auto& [pid, watched] = *at;
      const bool shares_file = watched.file.ok() && writers[(*watched.file)->identity()] > 1;
      at = watched.jvm == nullptr || Refresh(pid, watched, shares_file) ? std::next(at)
                                                                        : watched_.erase(at);
    }
    const bool reads_counters = std::ranges::any_of(watched_, [](const auto& entry) {
      return entry.second.jvm != nullptr && !entry.second.jvm->has_agent();
    });
    intervals = reads_counters ? 1 : kRefreshesPerScan - refreshes;
    refreshes = (refreshes + intervals) % kRefreshesPerScan;
  } while (!stopping_.WaitForNotificationWithTimeout(intervals * kRefreshInterval));
}

void Discovery::Scan() {
  std::vector<pid_t> pids = ListPids();
  std::ranges::sort(pids);
  std::erase_if(watched_, [&](const auto& entry) {
    return entry.second.jvm == nullptr && !std::ranges::binary_search(pids, entry.first);
  });
  const int64_t now_ns = clock_();
  for (const pid_t pid : pids) {
    const auto [at, is_new] = watched_.try_emplace(pid);
    Watched& watched = at->second;
    if (is_new) watched.first_seen_ns = now_ns;
    if (watched.jvm != nullptr || now_ns < watched.due_ns) continue;
    watched.due_ns = now_ns + std::min((now_ns - watched.first_seen_ns) / 2, kLongestRecheckNs);
    if (InScope(pid)) Examine(pid, watched);
  }
}

bool Discovery::InScope(pid_t pid) const {
  for (int depth = 0; root_ != 0 && pid != root_; ++depth) {
    const std::optional<ProcessStat> stat = ParseStat(ReadProcFile(pid, "stat"));
    if (!stat || stat->parent == 0 || depth == 1000) return false;
    pid = stat->parent;
  }
  return true;
}

void Discovery::Examine(pid_t pid, Watched& watched) {
  const std::optional<ProcessStat> stat = ParseStat(ReadProcFile(pid, "stat"));
  const JvmMappings mappings = ParseMaps(ReadProcFile(pid, "maps"));
  if (!stat || !mappings.has_libjvm) {
    watched.libjvm_seen_ns = 0;
    return;
  }
  auto file = PerfFile::Open(pid, mappings);
  const auto counters = file.ok() ? ParsePerfData((*file)->Read(), 0) : file.status();
  // Seen twice, it is not a JVM's child on its way to exec.
  const bool first_sight = watched.libjvm_seen_ns == 0;
  if (first_sight) watched.libjvm_seen_ns = clock_();
  const bool has_started = counters.ok()
                               ? NumberOf(*counters, "sun.rt.createVmEndTime").value_or(0) != 0
                               : clock_() - watched.libjvm_seen_ns > kStartUpNs;
  watched.due_ns = 0;
  if (first_sight || !has_started) return;
  // The process may have been a script for a while before it became the JVM.
  const absl::Time now = absl::Now();
  const int64_t now_ns = clock_();
  int64_t age_ns = AgeNs(*stat);
  if (const auto begin_ms =
          counters.ok() ? NumberOf(*counters, "sun.rt.createVmBeginTime") : std::nullopt) {
    age_ns = absl::ToInt64Nanoseconds(std::clamp(now - absl::FromUnixMillis(*begin_ms),
                                                 absl::ZeroDuration(), absl::Nanoseconds(age_ns)));
  }

  v1::Jvm identity;
  const uint64_t pid_namespace = PidNamespaceOf(pid);
  identity.set_pid(ParseInnermostPid(ReadProcFile(pid, "status"), pid));
  // The same for a daemon that is restarted. The part that differs most comes first.
  identity.set_id(absl::StrFormat(
      "%08x%016x%08x",
      static_cast<uint32_t>((stat->start_ticks + pid_namespace) * 2654435761U + identity.pid()),
      pid_namespace << 32 | identity.pid(), static_cast<uint32_t>(stat->start_ticks)));
  const auto text = [&](const char* name) {
    return counters.ok() ? ToUtf8(TextOf(*counters, name)) : "";
  };
  const std::string command = text("sun.rt.javaCommand");
  identity.set_name(NameOfMain(command.substr(0, command.find(' '))));
  identity.set_vm_version(text("java.property.java.vm.version"));
  const std::string release = text("java.property.java.vm.specification.version");
  identity.set_java_major(
      std::strtoul(release.c_str() + (release.starts_with("1.") ? 2 : 0), nullptr, 10));
  *identity.mutable_start_time() =
      google::protobuf::util::TimeUtil::NanosecondsToTimestamp(absl::ToUnixNanos(now) - age_ns);

  watched.start_ticks = stat->start_ticks;
  watched.file = std::move(file);
  watched.jvm = registry_.AdmitDiscovered(std::move(identity), now_ns - age_ns, pid_namespace, pid);
}

bool Discovery::Refresh(pid_t pid, Watched& watched, bool shares_file) {
  const std::optional<ProcessStat> stat = ParseStat(ReadProcFile(pid, "stat"));
  const bool runs = stat && stat->start_ticks == watched.start_ticks && !stat->is_zombie;
  Jvm& jvm = *watched.jvm;
  if (jvm.has_agent()) return runs;
  const std::string region = watched.file.ok() ? (*watched.file)->Read() : "";
  const absl::MutexLock lock(&jvm.mutex);
  // An agent has taken over, which the next scan finds.
  if (!jvm.connected()) return false;
  jvm.Heard(clock_(), absl::GetCurrentTimeNanos());
  // That its counters cannot be read does not mean that the JVM is down.
  if (shares_file) {
    jvm.counters.SetPerfData(
        absl::DataLossError("another JVM with the same pid writes to the same perf data file: give "
                            "each its own /tmp, or the agent"));
  } else if (watched.file.ok()) {
    ApplyPerfData(region, region.size(), mask_secrets_, jvm);
  } else {
    jvm.counters.SetPerfData(watched.file.status());
  }
  jvm.counters.Record(jvm.now_ns());
  if (!runs) jvm.Disconnect(true);
  return runs;
}

}  // namespace jvmtap::daemon

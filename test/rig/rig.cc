#include "test/rig/rig.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/pages/lock_pages.h"

namespace jvmtap::rig {

std::vector<Jdk> Jdks(int oldest) {
  const char* list = std::getenv("JVMTAP_JDKS");
  if (list == nullptr) throw std::runtime_error("JVMTAP_JDKS is not set: run this through ./dev");
  std::vector<Jdk> jdks;
  for (const absl::string_view entry : absl::StrSplit(list, ':')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(entry, '=');
    if (std::stoi(parts.first) >= oldest) jdks.push_back({std::stoi(parts.first), parts.second});
  }
  return jdks;
}

std::string Installed(const std::string& file) {
  // ./dev sanitize names an installation of its own.
  const char* other = std::getenv("JVMTAP_INSTALLATION");
  return std::filesystem::absolute(other != nullptr ? other : "prefix") / file;
}

std::string WorkloadClassPath() {
  const std::string dir = std::filesystem::absolute("test/workloads");
  return dir + "/workloads.jar:" + dir + "/shop.jar";
}

Words DiscoverOwn() { return {"--discover", "under:" + std::to_string(getpid())}; }

Words Join(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void Rig::StartDaemon(const Words& flags) {
  daemon_ = std::make_unique<Process>(Join({Installed("bin/jvmtapd"), "--dir", dir()}, flags),
                                      Words{kNoDiscovery});
  Eventually("the daemon",
             [&] { return daemon_->err().find("serving agents") != std::string::npos; });
}

int Rig::StopDaemon(int signal) {
  daemon_->Signal(signal);
  return daemon_->Finish();
}

std::string Rig::Agent(const std::string& options) const {
  return "-agentpath:" + Installed("lib/libjvmtap.so") + "=dir=" + dir() + "," + options;
}

std::unique_ptr<Process> Rig::Java(const Jdk& jdk, const Words& arguments,
                                   const std::string& agent_options) const {
  return std::make_unique<Process>(
      Join({jdk.Tool("java"), Agent(agent_options), "-cp", WorkloadClassPath()}, arguments));
}

Outcome Rig::Cli(const Words& arguments) const {
  return RunToEnd(Join({Installed("bin/jvmtap"), "--dir", dir()}, arguments));
}

v1::GetStatusResponse Rig::Settled(const std::string& jvm) const {
  using google::protobuf::util::TimeUtil;
  v1::GetStatusRequest request;
  request.set_jvm(jvm);
  v1::GetStatusResponse status;
  const auto await_news = [&](const google::protobuf::Timestamp& after) {
    Eventually("news from the JVM", [&] {
      const auto reply = client().Call<v1::GetStatusResponse>(request);
      if (!reply.ok()) return false;
      status = *reply;
      const v1::Jvm& about = status.jvm();
      return about.state() == v1::JVM_STATE_EXITED || about.state() == v1::JVM_STATE_VANISHED ||
             about.start_time() + about.uptime() > after;
    });
    return status.jvm().start_time() + status.jvm().uptime();
  };
  // The first news may be of a round that began before this call, however late it comes. One of
  // the agent's ticks after it, a whole round has passed.
  const auto now = TimeUtil::NanosecondsToTimestamp(absl::GetCurrentTimeNanos());
  google::protobuf::Timestamp heard = await_news(now);
  // A backlog makes a round longer.
  const int64_t observed = status.events().observed();
  int64_t aggregated = 0;
  do {
    aggregated = status.events().aggregated();
    heard = await_news(heard + TimeUtil::MillisecondsToDuration(160));
  } while (status.events().aggregated() != aggregated &&
           status.events().observed() - status.events().in_flight() < observed);
  return status;
}

v1::QueryLocksResponse Rig::Locks(const std::vector<v1::LockKey>& keys,
                                  v1::QueryLocksRequest request) const {
  Settled(request.jvm());
  for (const v1::LockKey key : keys) request.add_group_by(key);
  request.set_page_size(UINT32_MAX);
  absl::StatusOr<v1::QueryLocksResponse> reply = QueryAllLocks(client(), request);
  if (!reply.ok()) throw std::runtime_error(reply.status().ToString());
  return *std::move(reply);
}

int64_t StatisticOf(const v1::GetStatusResponse& status, const std::string& name) {
  const auto found = std::ranges::find(status.statistics(), name, &v1::Statistic::name);
  if (found == status.statistics().end()) throw std::runtime_error("no statistic " + name);
  return found->value();
}

std::string ShortfallOf(const v1::GetStatusResponse& status, const std::string& name) {
  const auto found = std::ranges::find(status.features(), name, &v1::Feature::name);
  if (found == status.features().end()) throw std::runtime_error("no feature " + name);
  return found->unavailable();
}

bool HasFrame(const v1::Stack& stack, const std::string& method) {
  return std::ranges::any_of(stack.frames(), [&](const v1::Frame& frame) {
    return frame.class_name() + "." + frame.method() == method;
  });
}

}  // namespace jvmtap::rig

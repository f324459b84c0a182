// A daemon's insides with a real history, on a clock of the caller's own.
#pragma once

#include <filesystem>

#include "daemon/diagnose/diagnose_calls.h"
#include "daemon/history/history.h"
#include "test/daemon/scripted_agent.h"

namespace jvmtap::daemon {

// Destroying it saves nothing, as when a daemon is killed.
struct SimulatedDaemon {
  explicit SimulatedDaemon(const HistoryOptions& options) {
    AddSubjectCalls(registry, calls);
    AddDiagnoseCalls(calls);
    auto opened = History::Open(options, registry, calls);
    if (!opened.ok()) throw std::runtime_error(opened.status().ToString());
    history = *std::move(opened);
  }

  // Ends a second of the agent's JVM.
  void Pass(ScriptedAgent& agent, int64_t second) {
    agent.frame.mutable_open_waits();
    agent.Send((second + 1) * kSecondNs - 1);
    now_ns += kSecondNs;
    history->Tick();
  }

  // The range is in seconds since the JVM's start.
  template <typename Reply, typename Request>
  Reply Ask(Request request, int64_t since = -1, int64_t until = -1) const {
    if (since >= 0)
      request.mutable_range()->mutable_since()->set_seconds(kWallStartSeconds + since);
    if (until >= 0)
      request.mutable_range()->mutable_until()->set_seconds(kWallStartSeconds + until);
    absl::StatusOr<Reply> reply = calls.Call<Reply>(request);
    if (!reply.ok()) throw std::runtime_error(reply.status().ToString());
    return *std::move(reply);
  }

  int64_t now_ns = 0;
  Registry registry{[this] { return now_ns; }};
  Calls calls;
  std::unique_ptr<History> history;
};

inline int64_t BytesIn(const std::string& dir) {
  int64_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(dir))
    bytes += static_cast<int64_t>(file.file_size());
  return bytes;
}

}  // namespace jvmtap::daemon

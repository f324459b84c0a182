// jvmtapd: wires the listeners to the registry and runs until told to stop.
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <optional>

#include "absl/synchronization/mutex.h"
#include "daemon/diagnose/diagnose_calls.h"
#include "daemon/discovery/discovery.h"
#include "daemon/flags.h"
#include "daemon/footprint/memory_limit.h"
#include "daemon/history/recorder.h"
#include "daemon/ingest/agent_listener.h"
#include "daemon/jvm/registry.h"
#include "daemon/listeners.h"
#include "daemon/log.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

int64_t NowNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

absl::Status Run(const Flags& flags) {
  // Before any thread starts, so that only sigtimedwait sees these.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // A limit on file size is then a failed write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // Nothing is open to others, even briefly, until its mode has been set.
  umask(0077);
  // The listeners' own limits together are above the usual 1,024.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }

  Registry registry(NowNs);
  MemoryLimit memory(flags.max_memory_bytes, [&] { return registry.ReleaseMemory(); });
  Calls calls;
  AddSubjectCalls(registry, calls);
  AddDiagnoseCalls(calls);
  // It outlives the agents' connections and the servers, but is opened once the sockets are ours.
  absl::StatusOr<std::unique_ptr<History>> history;
  const std::unique_ptr<AgentListener> agents =
      AgentListener::Start(registry, !flags.show_secrets, flags.events, flags.max_memory_bytes);
  const auto condition = [&] {
    DaemonCondition now{memory.Enforce(), flags.max_memory_bytes, {}};
    if (!memory.fault().empty()) now.faults["memory"] = memory.fault();
    if (std::string fault = (*history)->fault(); !fault.empty())
      now.faults["history"] = std::move(fault);
    agents->SetAccepting(memory.fault().empty());
    return now;
  };
  Listeners listeners(flags, calls, *agents);
  if (absl::Status status = listeners.Claim(); !status.ok()) return status;
  history = History::Open(flags.history, registry, calls);
  if (!history.ok()) return history.status();
  if (absl::Status status = listeners.Open(condition()); !status.ok()) return status;
  std::optional<Discovery> discovery;
  if (flags.discover) discovery.emplace(*flags.discover, registry, NowNs, !flags.show_secrets);
  const Recorder recorder(**history, registry, calls, flags.export_dir);

  for (const timespec second{1, 0}; sigtimedwait(&stop, nullptr, &second) < 0;) {
    if (absl::Status status = listeners.Tend(condition()); !status.ok()) return status;
  }
  spdlog::info("stopping");
  return absl::OkStatus();
}

}  // namespace
}  // namespace jvmtap::daemon

int main(int argc, char** argv) try {
  // Debian builds abseil with this on, which slows every lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const auto flags = jvmtap::daemon::ParseFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&flags)) return *exit_status;
  jvmtap::daemon::OpenLog();
  const absl::Status status = jvmtap::daemon::Run(*std::get_if<jvmtap::daemon::Flags>(&flags));
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "jvmtapd: %s\n", error.what());
  return 1;
}

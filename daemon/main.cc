// jvmtapd: wires the listeners to the registry and runs until told to stop.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <chrono>
#include <csignal>

#include "daemon/api/api_server.h"
#include "daemon/discovery/discovery.h"
#include "daemon/flags.h"
#include "daemon/ingest/agent_listener.h"
#include "daemon/jvm/registry.h"
#include "daemon/serve/subject_calls.h"
#include "daemon/socket_claim.h"
#include "proto/conventions.h"

namespace jvmtap::daemon {
namespace {

int64_t NowNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// The daemon's two Unix sockets, in the order in which they are set up.
struct Sockets {
  absl::Status Open(const Flags& flags, const Calls& calls) {
    const std::string agent_path = flags.dir + kAgentSocketName;
    if (agent_claim = SocketClaim::Take(agent_path); !agent_claim.ok()) return agent_claim.status();
    if (api_claim = SocketClaim::Take(flags.api_socket); !api_claim.ok()) return api_claim.status();
    if (absl::Status status = agents.Listen(agent_path); !status.ok()) return status;
    // Last, so that whoever finds this socket knows that agents can connect too.
    if (api = ApiServer::Start(UnixSocketAddress(flags.api_socket), Access::kControl, calls);
        !api.ok())
      return api.status();
    chmod(flags.api_socket.c_str(), 0600);
    spdlog::info("jvmtapd {} serving agents on {} and the API on {}", kVersion, agent_path,
                 flags.api_socket);
    return absl::OkStatus();
  }
  bool Intact() const { return (*agent_claim)->Intact() && (*api_claim)->Intact(); }

  AgentListener& agents;
  absl::StatusOr<std::unique_ptr<SocketClaim>> agent_claim{};
  absl::StatusOr<std::unique_ptr<SocketClaim>> api_claim{};
  absl::StatusOr<std::unique_ptr<ApiServer>> api{};
};

absl::Status Run(const Flags& flags) {
  // Before any thread starts, so that only sigtimedwait sees these.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // Nothing is open to others, even briefly, until its mode has been set.
  umask(0077);

  Registry registry(NowNs);
  Calls calls;
  AddSubjectCalls(registry, calls);
  std::unique_ptr<ApiServer> tcp_api;
  if (!flags.listen.empty()) {
    auto server = ApiServer::Start(flags.listen, Access::kRead, calls);
    if (!server.ok()) return server.status();
    tcp_api = *std::move(server);
    spdlog::info("serving reads on port {}", tcp_api->port());
  }
  const std::unique_ptr<AgentListener> agents = AgentListener::Start(registry, !flags.show_secrets);
  std::optional<Sockets> sockets(Sockets{*agents});
  if (absl::Status status = sockets->Open(flags, calls); !status.ok()) return status;
  std::optional<Discovery> discovery;
  if (flags.discover) discovery.emplace(*flags.discover, registry, NowNs, !flags.show_secrets);

  for (const timespec second{1, 0}; sigtimedwait(&stop, nullptr, &second) < 0;) {
    if (sockets->Intact()) continue;
    spdlog::warn("a socket has been deleted; making it again");
    sockets.emplace(Sockets{*agents});
    if (absl::Status status = sockets->Open(flags, calls); !status.ok()) return status;
  }
  spdlog::info("stopping");
  return absl::OkStatus();
}

}  // namespace
}  // namespace jvmtap::daemon

int main(int argc, char** argv) {
  const auto flags = jvmtap::daemon::ParseFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&flags)) return *exit_status;
  spdlog::set_default_logger(spdlog::stderr_logger_mt("jvmtapd"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %l %v");
  const absl::Status status = jvmtap::daemon::Run(std::get<jvmtap::daemon::Flags>(flags));
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? 0 : 1;
}

#include "daemon/listeners.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "proto/conventions.h"

namespace jvmtap::daemon {
namespace {

template <typename T>
absl::Status MoveInto(T& target, absl::StatusOr<T> result) {
  if (!result.ok()) return result.status();
  target = *std::move(result);
  return absl::OkStatus();
}

}  // namespace

Listeners::~Listeners() { Report(std::nullopt); }

void Listeners::Report(std::optional<DaemonCondition> condition) {
  for (ApiServer* server : {local_api_.get(), remote_api_.get()}) {
    if (server == nullptr || !condition) continue;
    for (const char* part : DaemonCondition::kParts)
      server->SetHealth(part, !condition->faults.contains(part));
  }
  const absl::MutexLock lock(&mutex_);
  condition_ = std::move(condition);
}

absl::Status Listeners::Claim() {
  const absl::Status status = MoveInto(credentials_, Credentials::Load(flags_.credentials));
  return status.ok() ? ClaimSockets() : status;
}

absl::Status Listeners::Open(const DaemonCondition& condition) {
  absl::Status status = OpenPorts();
  if (status.ok()) status = OpenSockets();
  if (!status.ok()) return status;
  Report(condition);
  spdlog::info("jvmtapd {} serving agents on {} and the API on {}", kVersion,
               flags_.dir + kAgentSocketName, flags_.api_socket);
  return status;
}

absl::Status Listeners::ClaimSockets() {
  const absl::Status status =
      MoveInto(agent_claim_, SocketClaim::Take(flags_.dir + kAgentSocketName));
  return status.ok() ? MoveInto(api_claim_, SocketClaim::Take(flags_.api_socket)) : status;
}

absl::Status Listeners::OpenPorts() {
  if (flags_.listen) {
    absl::Status status =
        MoveInto(remote_api_, ApiServer::Start(flags_.listen->ToString(), credentials_.get(),
                                               {calls_, gate_, flags_.streams}));
    if (!status.ok()) return status;
    spdlog::info("serving the API on port {}", remote_api_->port());
  }
  if (!flags_.http) return absl::OkStatus();
  endpoints_.emplace(
      calls_, *credentials_,
      Endpoints::Options{flags_.http->IsLoopback(), flags_.trust_network, flags_.metrics}, [this] {
        const absl::MutexLock lock(&mutex_);
        return condition_;
      });
  absl::Status status = MoveInto(
      http_, HttpServer::Start(*flags_.http, *credentials_, [this](const HttpRequest& request) {
        return endpoints_->Answer(request);
      }));
  if (status.ok()) spdlog::info("serving HTTP on port {}", http_->port());
  return status;
}

absl::Status Listeners::OpenSockets() {
  if (absl::Status status = agents_.Listen(flags_.dir + kAgentSocketName); !status.ok())
    return status;
  // Last, so that whoever finds this socket knows that agents can connect too.
  absl::Status status = MoveInto(local_api_, ApiServer::Start("unix:" + flags_.api_socket, nullptr,
                                                              {calls_, gate_, flags_.streams}));
  if (status.ok()) chmod(flags_.api_socket.c_str(), 0600);
  return status;
}

absl::Status Listeners::Tend(const DaemonCondition& condition) {
  Report(condition);
  credentials_->Reload();
  local_api_->CancelStalledCalls();
  if (remote_api_) remote_api_->CancelStalledCalls();
  if (agent_claim_->Intact() && api_claim_->Intact()) return absl::OkStatus();
  spdlog::warn("a socket has been deleted; making it again");
  local_api_.reset();
  api_claim_.reset();
  agent_claim_.reset();
  const absl::Status status = ClaimSockets();
  return status.ok() ? OpenSockets() : status;
}

}  // namespace jvmtap::daemon

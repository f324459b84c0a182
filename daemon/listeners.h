// The daemon's ways in: its two Unix sockets, and the TCP ports that the flags ask for. Only the
// main thread may call.
#pragma once

#include <memory>
#include <optional>

#include "absl/synchronization/mutex.h"
#include "daemon/api/api_server.h"
#include "daemon/flags.h"
#include "daemon/http/endpoints.h"
#include "daemon/ingest/agent_listener.h"
#include "daemon/socket_claim.h"

namespace jvmtap::daemon {

class Listeners {
 public:
  Listeners(const Flags& flags, const Calls& calls, AgentListener& agents)
      : flags_(flags), calls_(calls), agents_(agents), gate_(calls, flags.max_pauses_per_minute) {}
  ~Listeners();

  // Fails unless the credentials are usable and no other daemon has the sockets.
  absl::Status Claim();
  // After Claim.
  absl::Status Open(const DaemonCondition& condition);
  // To be called every second. It takes up changed credentials and makes deleted sockets again.
  absl::Status Tend(const DaemonCondition& condition);

 private:
  absl::Status ClaimSockets();
  absl::Status OpenPorts();
  absl::Status OpenSockets();
  void Report(std::optional<DaemonCondition> condition);

  const Flags& flags_;
  const Calls& calls_;
  AgentListener& agents_;
  Gate gate_;
  absl::Mutex mutex_;
  std::optional<DaemonCondition> condition_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Credentials> credentials_;
  std::unique_ptr<SocketClaim> agent_claim_;
  std::unique_ptr<SocketClaim> api_claim_;
  std::optional<Endpoints> endpoints_;
  std::unique_ptr<HttpServer> http_;
  std::unique_ptr<ApiServer> remote_api_;
  std::unique_ptr<ApiServer> local_api_;
};

}  // namespace jvmtap::daemon

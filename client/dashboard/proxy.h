// Carries the page's calls to the daemons: JSON in, gRPC by the method's descriptor, JSON out. Any
// thread may call.
//
// Each function gives a JSON array of answers: {"daemon", "reply"} or {"daemon", "error"}. A status
// other than OK means that the request itself is wrong.
#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/fleet/fleet.h"

namespace jvmtap::dashboard {

class Proxy {
 public:
  using FindServers = std::function<absl::StatusOr<std::vector<Server>>()>;
  // Gives a reply as JSON.
  using Fetch = std::function<absl::StatusOr<std::string>(
      const Client&, const google::protobuf::Message& request)>;

  // `find` is asked again now and then, since daemons come and go.
  Proxy(const std::vector<Server>& servers, FindServers find);

  // `method` is a full name, such as "jvmtap.v1.JvmtapService.GetGc". `daemon` must be one of the
  // servers. `fetch` takes the place of the plain call.
  absl::StatusOr<std::string> Call(const std::string& method, const std::string& json,
                                   const std::string& daemon, const Fetch& fetch = nullptr);

  absl::StatusOr<std::string> CallAll(const std::string& method, const std::string& json,
                                      absl::Duration timeout);

 private:
  std::shared_ptr<const fleet::Fleet> CurrentFleet();
  void Rediscover();

  const FindServers find_;
  std::mutex mutex_;
  std::vector<Server> servers_;
  std::shared_ptr<const fleet::Fleet> fleet_;
  absl::Time found_at_;
};

}  // namespace jvmtap::dashboard

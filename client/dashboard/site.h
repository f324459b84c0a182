// The dashboard's addresses, and who may use each.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "client/dashboard/proxy.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::dashboard {

struct Site {
  uint16_t port;
  // For a survey of all daemons, and for a flame graph.
  absl::Duration timeout;
  std::function<absl::StatusOr<std::string>(const Client&, const v1::QueryLocksRequest&)>
      flame_json;
  // Is told each address that admits a browser once.
  std::function<void(const std::string& url)> announce;
};

// Serves until SIGINT or SIGTERM.
absl::Status Serve(const Site& site, Proxy& proxy);

}  // namespace jvmtap::dashboard

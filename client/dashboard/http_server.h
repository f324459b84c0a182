// An HTTP server on loopback, with limits on the size, time and number of what it is sent.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/status.h"

namespace jvmtap::dashboard {

// Headers that are absent are empty.
struct HttpRequest {
  std::string method;
  std::string path;
  std::string host;
  std::string origin;
  std::string authorization;
  // The Jvmtap-Daemon header.
  std::string daemon;
  std::string body;
};

struct HttpReply {
  unsigned status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
};

// Serves until SIGINT or SIGTERM. Port 0 means any that is free. `answer` is called on several
// threads at once, and may block.
absl::Status ServeHttp(uint16_t port, const std::function<void(uint16_t port)>& listening,
                       const std::function<HttpReply(const HttpRequest&)>& answer);

}  // namespace jvmtap::dashboard

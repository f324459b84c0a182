// Answers GET and HEAD requests on one address, on a thread of its own. Where the daemon has a
// certificate, the port speaks both TLS and plain HTTP.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "daemon/access/credentials.h"
#include "daemon/access/host_port.h"

namespace jvmtap::daemon {

struct HttpRequest {
  // The path and the query, as they were sent.
  std::string target;
  std::string host;
  std::string authorization;
  bool over_tls = false;
  // Null unless the client has shown one that was verified.
  X509* certificate = nullptr;
};

struct HttpReply {
  unsigned status = 200;
  std::string body{};
  std::string content_type = "text/plain; charset=utf-8";
  // If set, the reply is what this gives once `delay` has passed.
  std::function<HttpReply()> later{};
  std::chrono::milliseconds delay{};
  // If set, work that the client need not wait for.
  std::function<void()> afterwards{};
};

HttpReply ErrorReply(const absl::Status& status);

class HttpServer {
 public:
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const HostPort& address,
                                                           const Credentials& credentials,
                                                           Handler handler);
  // Closes all connections.
  virtual ~HttpServer() = default;

  // The system chooses it if the address names port 0.
  virtual int port() const = 0;
};

}  // namespace jvmtap::daemon

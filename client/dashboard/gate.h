// Decides who may use the dashboard: only its own page, in a browser that was given a printed
// token. Any thread may call.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "client/dashboard/http_server.h"

namespace jvmtap::dashboard {

// Whether another site could have caused the request, directly or by pointing its name at loopback.
bool IsForeign(const HttpRequest& request);

class Gate {
 public:
  using Announce = std::function<void(const std::string& token)>;

  // Announces a token now, and a new one whenever that has been used.
  explicit Gate(Announce announce);

  // Gives the key for the current token, once.
  std::optional<std::string> Redeem(const HttpRequest& request);
  bool HasKey(const HttpRequest& request) const;

 private:
  const Announce announce_;
  const std::string key_;
  std::mutex mutex_;
  std::string token_;
};

}  // namespace jvmtap::dashboard

#include "client/dashboard/gate.h"

#include <openssl/crypto.h>
#include <unistd.h>

#include <system_error>

#include "absl/strings/escaping.h"

namespace jvmtap::dashboard {
namespace {

std::string NewSecret() {
  std::string bytes(16, 0);
  if (getentropy(bytes.data(), bytes.size()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a token");
  return absl::BytesToHexString(bytes);
}

bool Bears(const HttpRequest& request, const std::string& secret) {
  const std::string expected = "Bearer " + secret;
  return request.authorization.size() == expected.size() &&
         CRYPTO_memcmp(request.authorization.data(), expected.data(), expected.size()) == 0;
}

}  // namespace

bool IsForeign(const HttpRequest& request) {
  // Any port will do, since a tunnel may change it.
  const std::string name = request.host.substr(0, request.host.find(':'));
  return (name != "127.0.0.1" && name != "localhost") ||
         (!request.origin.empty() && request.origin != "http://" + request.host);
}

Gate::Gate(Announce announce)
    : announce_(std::move(announce)), key_(NewSecret()), token_(NewSecret()) {
  announce_(token_);
}

std::optional<std::string> Gate::Redeem(const HttpRequest& request) {
  const std::lock_guard lock(mutex_);
  if (!Bears(request, token_)) return std::nullopt;
  announce_(token_ = NewSecret());
  return key_;
}

bool Gate::HasKey(const HttpRequest& request) const { return Bears(request, key_); }

}  // namespace jvmtap::dashboard

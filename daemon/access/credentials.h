// Who may use the daemon over TCP: bearer tokens, client certificates and the roles that they give,
// and the daemon's own certificate. Any thread may call, but only one may call Reload.
#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

namespace jvmtap::daemon {

enum class Role : uint8_t { kReader, kAdmin };

struct Caller {
  Role role = Role::kReader;
  // For the log; never the credential itself.
  std::string name;
};

// Files are empty where they are not given.
struct CredentialOptions {
  bool has_tls() const { return !certificate.empty(); }
  bool has_admins() const { return !admin_tokens.empty() || !admin_clients.empty(); }
  bool requires_credential() const {
    return !read_tokens.empty() || !admin_tokens.empty() || !client_ca.empty();
  }

  std::string certificate;
  std::string key;
  std::string client_ca;
  std::string read_tokens;
  std::string admin_tokens;
  // Names in client certificates.
  std::vector<std::string> admin_clients;
};

class Credentials {
 public:
  // Fails if any file is unusable.
  static absl::StatusOr<std::unique_ptr<Credentials>> Load(CredentialOptions options);

  // Takes up files that have changed, and logs what is wrong with them. A token file grants only
  // what its valid lines say now, while an unusable certificate leaves the earlier one in use.
  void Reload();

  // `authorization` is the header of that name, or empty. `certificate` is null unless the peer
  // has shown one that was verified.
  absl::StatusOr<Caller> Identify(const std::string& authorization, X509* certificate) const;

  const CredentialOptions& options() const { return options_; }
  // Null without TLS.
  std::shared_ptr<SSL_CTX> tls() const;

 private:
  explicit Credentials(CredentialOptions options) : options_(std::move(options)) {}

  absl::Status ReadChanged();
  // Reads the files, and tells whether any differs from its last reading.
  bool Changed(std::initializer_list<std::string> paths);
  absl::Status ReadTokens();

  const CredentialOptions options_;
  std::map<std::string, absl::StatusOr<std::string>> contents_;
  mutable absl::Mutex mutex_;
  // By the token's digest, so that the time of a look-up tells nothing about any token.
  std::map<std::string, Caller> tokens_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<SSL_CTX> tls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace jvmtap::daemon

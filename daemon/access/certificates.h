// What the daemon needs from OpenSSL. Any thread may call.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace jvmtap::daemon {

// A server's context from PEM files. With `client_ca`, a client may show a certificate, which must
// then be valid.
absl::StatusOr<std::shared_ptr<SSL_CTX>> MakeTlsContext(const std::string& certificate,
                                                        const std::string& key,
                                                        const std::string& client_ca);

// Null if the text holds none.
std::shared_ptr<X509> ParseCertificate(const std::string& pem);

// The common name, and then the alternative names that are host names, URIs or mail addresses.
std::vector<std::string> NamesIn(X509* certificate);

}  // namespace jvmtap::daemon

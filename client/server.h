// Where a daemon is, and what to show it.
#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace jvmtap {

// TCP connections use TLS if any of the tls_ fields is set. A Unix socket never does.
struct Credentials {
  bool UsesTls() const { return !(tls_ca.empty() && tls_cert.empty() && tls_server_name.empty()); }

  // Sent as "authorization: Bearer TOKEN".
  std::string token = {};
  // These three are PEM text. Without tls_ca, the machine's authorities are trusted.
  std::string tls_ca = {};
  std::string tls_cert = {};
  std::string tls_key = {};
  // The name that the daemon's certificate must have; otherwise the address's host.
  std::string tls_server_name = {};
  // Lets the token leave this machine without TLS.
  bool trust_network = false;
};

// Takes credentials whose token, tls_ca, tls_cert and tls_key are paths, and reads those files.
absl::StatusOr<Credentials> ReadCredentials(Credentials paths);

struct Server {
  // Empty for a TCP address.
  std::string SocketPath() const;
  // Of a TCP address, without brackets.
  std::string Host() const;

  // HOST:PORT, or a socket's path with or without "unix:".
  std::string address;
  Credentials credentials = {};
  // For each call, unless the client is given another.
  absl::Duration timeout = absl::Seconds(10);
  // If it is known that no call can work, why.
  absl::Status fault = {};
  // If set, this answers calls in the daemon's place, as the sum of many daemons does.
  std::function<absl::Status(const google::protobuf::Message&, google::protobuf::Message&)>
      stand_in = {};
  // The address that was looked up to find this one.
  std::string found_by = {};
};

// The first word of each line of a file or pipe of up to 1 MB; empty for a blank line or a comment.
absl::StatusOr<std::vector<std::string>> ReadFirstWords(const std::string& path);

}  // namespace jvmtap

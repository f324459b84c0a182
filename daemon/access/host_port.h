// An address to listen on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace jvmtap::daemon {

struct HostPort {
  // Takes an IPv4 address, an IPv6 address in brackets, "localhost", or nothing for every address;
  // then a colon and the port. Other names could resolve to anything, so they are not taken.
  static std::optional<HostPort> Parse(const std::string& text);

  bool IsLoopback() const;
  std::string ToString() const;

  // Numeric, without brackets.
  std::string host;
  uint16_t port = 0;
};

}  // namespace jvmtap::daemon

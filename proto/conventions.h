// What the agent, the daemon and the client agree on besides the schemas.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string>

namespace jvmtap {

inline constexpr char kVersion[] = "0.1.0";

inline constexpr int kMaxLockQueriesInBatch = 16;

// The one gauge that only rises: the time for which the whole process has not run.
inline constexpr char kFrozenGauge[] = "process.frozen_ns";

inline constexpr char kAgentSocketName[] = "/agent.sock";
inline constexpr char kApiSocketName[] = "/api.sock";

inline std::string FallbackRunDirectory() { return "/tmp/jvmtap-" + std::to_string(geteuid()); }

// The directory that holds both sockets unless an option names another.
inline std::string DefaultRunDirectory() {
  if (const char* dir = std::getenv("JVMTAP_DIR"); dir != nullptr && *dir != '\0') return dir;
  if (const char* dir = std::getenv("XDG_RUNTIME_DIR"); dir != nullptr && *dir != '\0') {
    return std::string(dir) + "/jvmtap";
  }
  return FallbackRunDirectory();
}

// A socket's path as a gRPC address, which is a URI.
inline std::string UnixSocketAddress(const std::string& path) {
  std::string address = "unix:";
  for (const char c : path) {
    // Two slashes would begin a host name.
    if (c == '/' && address.back() == '/') continue;
    address += c == '%' ? "%25" : c == '?' ? "%3F" : c == '#' ? "%23" : std::string(1, c);
  }
  return address;
}

}  // namespace jvmtap

#include "daemon/flags.h"

#include <arpa/inet.h>

#include <CLI/CLI.hpp>

#include "proto/conventions.h"

namespace jvmtap::daemon {
namespace {

// Returns what is wrong, if anything.
std::string CheckLoopback(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint16_t port = 0;
  if (colon == std::string::npos || !CLI::detail::lexical_cast(address.substr(colon + 1), port)) {
    return "'" + address + "' is not HOST:PORT";
  }
  const std::string host = address.substr(0, colon);
  in_addr ip{};
  if (host == "localhost" || host == "[::1]" ||
      (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET)) {
    return "";
  }
  return "'" + host + "' is not loopback, and the API has no TLS: use 127.0.0.1 with a tunnel";
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, char** argv) {
  Flags flags;
  flags.dir = DefaultRunDirectory();
  CLI::App app("Collects what jvmtap agents send and serves it over gRPC. Runs in the foreground.",
               "jvmtapd");
  app.set_version_flag("--version", kVersion);
  app.add_option("--dir", flags.dir, "The directory for agent.sock and api.sock")
      ->capture_default_str()
      ->envname("JVMTAP_DIR");
  app.add_option("--api-socket", flags.api_socket,
                 "Another place for api.sock, for when applications share --dir")
      ->envname("JVMTAP_API_SOCKET");
  app.add_option("--listen", flags.listen, "Also serve reads on this loopback address")
      ->check(CheckLoopback, "HOST:PORT")
      ->envname("JVMTAP_LISTEN");
  std::string discover = "all";
  const auto read_discover = [&](const std::string& text) -> std::string {
    int root = 0;
    const bool is_subtree =
        text.starts_with("under:") && CLI::detail::lexical_cast(text.substr(6), root) && root > 0;
    flags.discover = text == "none" ? std::nullopt : std::optional(root);
    return is_subtree || text == "all" || text == "none"
               ? ""
               : "'" + text + "' is not all, none or under:PID";
  };
  app.add_option("--discover", discover, "Where to look for JVMs that have no agent")
      ->check(read_discover, "all|none|under:PID")
      ->capture_default_str()
      ->envname("JVMTAP_DISCOVER");
  app.add_flag("--show-secrets", flags.show_secrets,
               "Do not mask arguments and option values in counters")
      ->envname("JVMTAP_SHOW_SECRETS");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (flags.api_socket.empty()) flags.api_socket = flags.dir + kApiSocketName;
  return flags;
}

}  // namespace jvmtap::daemon

// The daemon's command line and environment.
#pragma once

#include <optional>
#include <string>
#include <variant>

namespace jvmtap::daemon {

struct Flags {
  std::string dir;
  std::string api_socket;
  // Empty, or a loopback HOST:PORT.
  std::string listen;
  // The process whose descendants are searched for JVMs; 0 for all, and empty for none.
  std::optional<int> discover = 0;
  bool show_secrets = false;
};

// The flags, or the status to exit with after help or an error has been printed.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace jvmtap::daemon

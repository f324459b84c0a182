// The daemon's command line and environment.
#pragma once

#include <string>
#include <variant>

namespace jvmtap::daemon {

struct Flags {
  std::string dir;
  std::string api_socket;
  // Empty, or a loopback HOST:PORT.
  std::string listen;
  bool show_secrets = false;
};

// The flags, or the status to exit with after help or an error has been printed.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace jvmtap::daemon

// Loads the agent into a running JVM, and gives it a way to the daemon. It changes the process's
// effective user meanwhile, so no other thread may be at work.
#pragma once

#include <string>
#include <vector>

#include "client/attach/target.h"

namespace jvmtap::attach {

struct Request {
  // The daemon's run directory, as an absolute path.
  std::string dir;
  // The installed library.
  std::string library;
  // If not empty, the library to load instead, as the target sees it.
  std::string library_in_target;
  // KEY=VALUE, besides the directory.
  std::vector<std::string> options;
};

// Returns false if the target had an agent already, which is then only given its socket anew. The
// agent's handshake is for the caller to wait for. Throws AttachError.
bool Attach(const Target& target, const Request& request);

}  // namespace jvmtap::attach

// The agent's options, as given after -agentpath:libjvmtap.so=.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/event_kinds.h"

namespace jvmtap::agent {

struct Options {
  std::string name;
  std::vector<std::string> labels;
  std::string dir;
  std::optional<uid_t> daemon_uid;
  size_t memory_bytes = 16 << 20;
  KindChanges events;
  // The shortest wait for anything but a lock that is recorded by default.
  int64_t other_waits_ms = 10;
  bool watches = false;
  bool gc_log = true;
  bool virtual_threads = false;
  bool internals = true;
  bool verify = false;
};

// Throws std::invalid_argument with a message that names the bad option and the cure.
Options ParseOptions(std::string_view text);

}  // namespace jvmtap::agent

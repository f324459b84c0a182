// A fuzzer: what it does with an input, and where its first inputs come from.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <source_location>
#include <string>
#include <vector>

#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::fuzz {

// What one agent sent.
using Session = std::vector<wire::v1::AgentFrame>;
using Inputs = std::vector<std::string>;

struct Target {
  void (*run)(const std::string& input);
  Inputs (*seeds)(const Session& session);
  // Whether an input is a protobuf message, and so is changed a field at a time.
  bool takes_messages = false;
};

inline std::map<std::string, Target>& Targets() {
  static std::map<std::string, Target> targets;
  return targets;
}
inline bool AddTarget(const std::string& name, Target target) {
  return Targets().emplace(name, target).second;
}

// Ends the run, and libFuzzer keeps the input.
inline void Require(bool holds, const std::string& detail = "",
                    std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: an invariant does not hold: %s\n", where.file_name(), where.line(),
               detail.c_str());
  std::abort();
}

// Whether the input is among the one in `n` that go on to a step far slower than its parser.
inline bool OneIn(size_t n, const std::string& input) {
  return std::hash<std::string>()(input) % n == 0;
}

}  // namespace jvmtap::fuzz

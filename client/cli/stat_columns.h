// jstat's columns, computed from a JVM's counters as its own JDK's jstat does.
#pragma once

#include <string>
#include <vector>

#include "jvmtap/v1/counters.pb.h"

namespace jvmtap::cli {

struct StatCell {
  std::string heading;
  // As jstat prints it: "-" for a number that the JVM does not have.
  std::string value;
  bool is_text = false;
  // Enough for the usual values.
  size_t width = 0;
};

// Such as "gcutil".
std::vector<std::string> StatOptions();

// `option` is one of those.
std::vector<StatCell> StatRow(const std::string& option, bool with_timestamp,
                              const v1::GetCountersResponse& reply);

}  // namespace jvmtap::cli

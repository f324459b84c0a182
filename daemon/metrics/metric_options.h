// What the user chooses about /metrics.
#pragma once

#include <cstddef>

namespace jvmtap::daemon {

struct MetricOptions {
  // The jvm_* and process_* names.
  bool standard_names = true;
  // For each JVM.
  size_t max_series = 500;
};

}  // namespace jvmtap::daemon

// The survivor spaces of Serial and Parallel. java.lang.Runtime counts the rest of the one in use
// as free, although nothing new can be allocated there. Any thread may call.
#pragma once

#include <array>
#include <cstdint>

#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

class Survivors {
 public:
  // Once the JVM has started.
  explicit Survivors(const VmStructs& structs);

  // As of the last collection; 0 under other collectors, and without perf data.
  int64_t UnusedBytes() const;

 private:
  // The addresses of the counters of both capacities, and then of both uses.
  std::array<uintptr_t, 4> counters_{};
};

}  // namespace jvmtap::agent

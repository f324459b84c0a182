// Reads G1's count of humongous regions. Any thread may call, if the collector is G1.
#pragma once

#include <cstdint>

#include "agent/hotspot/vm_structs.h"

namespace jvmtap::agent {

class G1Heap {
 public:
  // Throws std::runtime_error if the JVM does not describe it.
  explicit G1Heap(const VmStructs& structs)
      : humongous_regions_(
            Peek<uintptr_t>(structs.Require({"Universe"}, "_collectedHeap")) +
            structs.Require({"G1CollectedHeap"}, "_humongous_set") +
            structs.Require({"G1HeapRegionSetBase", "HeapRegionSetBase"}, "_length")) {}

  uint32_t HumongousRegions() const { return Peek<uint32_t>(humongous_regions_); }

 private:
  uintptr_t humongous_regions_;
};

}  // namespace jvmtap::agent

// Writes as one line of the GC log what G1 would take up to 22 lines for within the pause. Only the
// JVM's own thread calls, after Find. It does not allocate.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "agent/hotspot/g1_heap.h"
#include "agent/hotspot/log_stream.h"

namespace jvmtap::agent {

class G1Summary {
 public:
  // Returns whether the perf data has what is needed.
  bool Find(const G1Heap& heap, std::string_view perf_data);

  void OnPauseStart();
  void OnPauseFinish() { humongous_regions_ = heap_->HumongousRegions(); }
  // After the tags "gc,summary": the humongous regions taken since the last line, the tenuring
  // threshold, and the survivors' bytes at each age from 1.
  void Log(LogStream& stream);

 private:
  const G1Heap* heap_ = nullptr;
  std::array<const char*, 16> counters_{};
  uint32_t humongous_regions_ = 0;
  uint64_t humongous_taken_ = 0;
};

}  // namespace jvmtap::agent

// Keeps one agent from using the ingest thread at the expense of the others. An agent that is over
// its share is not read for a while; its buffers then fill, and it counts what it drops.
#pragma once

#include <algorithm>
#include <cstdint>

namespace jvmtap::daemon {

class IngestQuota {
 public:
  // The work that an agent may cause at once, beyond its share.
  static constexpr int64_t kBurstNs = 500'000'000;
  // An agent's share is an equal one, but at least one part in this many.
  static constexpr int64_t kMostParts = 4;

  // A frame has taken `work_ns` of the thread. Returns how long to leave the next one unread.
  int64_t Spend(int64_t now_ns, int64_t work_ns, int64_t agents) {
    if (agents <= 1) return 0;
    const int64_t parts = std::min(agents, kMostParts);
    paid_until_ns_ = std::max(paid_until_ns_, now_ns - work_ns) + work_ns * parts;
    return std::max<int64_t>(0, paid_until_ns_ - now_ns - kBurstNs * parts);
  }

 private:
  int64_t paid_until_ns_ = 0;
};

}  // namespace jvmtap::daemon

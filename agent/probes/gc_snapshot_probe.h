// Where there is no GC log: copies the counters of the heap at the start and end of each pause. The
// JVM's own thread does that inside the pause, without blocking or allocating, and the sender ships
// the copies.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/link/source.h"
#include "agent/trace/doorbell.h"
#include "agent/trace/pages.h"

namespace jvmtap::agent {

class GcSnapshotProbe final : public Source {
 public:
  explicit GcSnapshotProbe(Doorbell& sender) : sender_(sender) {}

  // Before the events are enabled. Without a region it does nothing.
  void Start(std::string_view region);

  // A pause that is not `wanted` leaves a gap.
  void OnStart(bool wanted);
  void OnFinish();

  void AddTo(FrameBuilder& frame, bool is_tick) override;

 private:
  static constexpr size_t kPauses = 64;

  struct Copy {
    int64_t time_ns;
    size_t size;
    std::array<char, 5 << 10> bytes;
  };
  struct Pause {
    Copy before, after;
    bool gap;
  };

  void Take(Copy& copy) const;

  // Together they make a smaller region of perf data.
  std::string header_;
  std::vector<std::string_view> entries_;
  Doorbell& sender_;
  Pages<Pause> ring_{kPauses};
  std::atomic<uint64_t> written_{0};
  std::atomic<uint64_t> sent_{0};
  int depth_ = 0;
  bool recording_ = false;
  bool gap_ = false;
};

}  // namespace jvmtap::agent

// Ships where the resident pages are, as often as RSS changes and the cost allows, and seldom what
// the allocator says. It does not enter the JVM. One worker thread calls.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/hotspot/internals.h"
#include "agent/hotspot/landmarks.h"
#include "agent/link/frame_builder.h"
#include "agent/memory/page_survey.h"

namespace jvmtap::agent {

class ResidentProbe {
 public:
  explicit ResidentProbe(const Internal<Landmarks>& landmarks);

  // To be called as the JVM starts, when all anonymous memory is still its own.
  void NoteJvmStart();
  // Makes a reading due as soon as its cost allows.
  void Forget() { rss_bytes_ = mark_bytes_ = 0; }

  bool IsDue() const;
  // Whether RSS has reached the mark, which is then set 1% higher, and at least 4 MB.
  bool PassesMark();
  // Adds the reading to the frame, or returns why there is none. With `in_full` the allocator is
  // asked even if it has been asked lately, or is rather fragmented. It throws once `stopping` is
  // set.
  std::string Read(bool in_full, const std::atomic<bool>& stopping, FrameBuilder& frame);

 private:
  // Where asking the allocator would take too long, it sets `small_free_bytes_` instead.
  void AddAllocatorTotals(std::span<const AddressRange> arenas, bool in_full, FrameBuilder& memory);

  const Internal<Landmarks>& landmarks_;
  // Empty if malloc is glibc's.
  const std::string other_allocator_;
  std::vector<Mapping> startup_;
  // Of the last reading.
  int64_t read_ns_ = 0;
  int64_t cost_ns_ = 0;
  int64_t rss_bytes_ = 0;
  int64_t mark_bytes_ = 0;
  int64_t allocator_due_ns_ = 0;
  std::optional<size_t> small_free_bytes_;
  // After a slow walk, the next comes unasked only once there are no more free blocks than this.
  size_t quick_blocks_ = SIZE_MAX;
};

}  // namespace jvmtap::agent

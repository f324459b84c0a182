// Totals of sampled allocations by site. Any thread may record without blocking, while it is
// inside a Visit; one worker thread does the rest.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "agent/link/frame_builder.h"
#include "agent/trace/pages.h"

namespace jvmtap::agent {

// What one sample stands for.
struct SampleWeight {
  uint64_t bytes;
  // Objects or blocks, in 256ths.
  uint32_t count;
  uint32_t site;
};

class SiteTable {
 public:
  // Keeps the table, and the samples that refer to it, from being cleared while it lives.
  class Visit {
   public:
    explicit Visit(SiteTable& table) : table_(table) { ++table.visitors_; }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { --table_.visitors_; }

    // If not, nothing may be recorded.
    bool admitted() const { return table_.open_; }

   private:
    SiteTable& table_;
  };

  // `origin` tells apart the sites of one stack. The sample counts as live until it is removed.
  SampleWeight Add(uint32_t stack, uint64_t origin, uint64_t size_bytes, uint64_t weight_bytes);
  void Remove(const SampleWeight& sample);
  // For a sample that there is no room to follow.
  void Abandon(const SampleWeight& sample) {
    Remove(sample);
    ++untracked_;
  }

  void Open() { open_ = true; }
  void Close() { open_ = false; }
  // Empties a closed table, unless a thread is still in it.
  bool TryClear();

  // Adds to a wire Allocations the sites that have changed, or all. `describe` encodes an origin.
  void Report(bool all, const std::function<void(uint64_t, protozero::pbf_writer&)>& describe,
              FrameBuilder& report);

 private:
  static constexpr size_t kSites = 4096;
  enum State : uint8_t { kFree, kClaimed, kReady };

  struct Site {
    std::atomic<State> state;
    uint32_t stack;
    uint64_t origin;
    std::atomic<uint64_t> samples, allocated_bytes, allocated_count, live_bytes, live_count;
    std::atomic<bool> changed;
  };

  uint32_t IndexOf(uint32_t stack, uint64_t origin);

  Pages<Site> sites_{kSites};
  std::atomic<uint64_t> untracked_{0};
  std::atomic<uint32_t> visitors_{0};
  std::atomic<bool> open_{false};
};

}  // namespace jvmtap::agent

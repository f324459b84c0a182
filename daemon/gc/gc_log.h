// Reads the lines of a JVM's unified GC log, of JDK 11 to 25 and any collector. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "daemon/gc/gc_history.h"
#include "daemon/gc/pause_queue.h"
#include "jvmtap/v1/gc.pb.h"

namespace jvmtap::daemon {

class GcLog {
 public:
  // `tags` are such as "gc,age", and `text` is the rest of the line. Returns whether it was
  // understood.
  bool AddLine(int64_t time_ns, const std::string& tags, const std::string& text,
               GcHistory& history);

  // The JVM runs again.
  void EndPause(GcHistory& history) { queue_.Flush(history); }
  // Some lines were lost.
  void AddGap(GcHistory& history);

 private:
  // What the lines before a pause's own have said of its collection.
  struct Collection {
    int64_t start_ns = 0;
    std::string cause;
    v1::Evacuation evacuation;
  };

  bool AddSummary(int64_t time_ns, int64_t id, const std::string& text, GcHistory& history);
  void AddHeap(const std::string& text, v1::Evacuation& evacuation);
  void AddWorkers(const std::string& text, v1::Evacuation& evacuation);

  // A few, since a concurrent cycle spans other collections.
  std::map<int64_t, Collection> collections_;
  // Shenandoah's reason for its next cycle.
  std::string trigger_;
  // The phase whose times the next line of workers gives.
  std::string phase_;
  std::optional<int64_t> humongous_regions_ = 0;
  Interval last_full_;
  PauseQueue queue_;
};

}  // namespace jvmtap::daemon

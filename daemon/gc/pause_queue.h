// Passes pauses on to the history in order, each young one of G1 with its summary. The agent adds
// that to the log as one line just after each pause, since the JVM would write many lines within
// it. Not thread-safe.
#pragma once

#include <deque>
#include <vector>

#include "daemon/gc/gc_history.h"

namespace jvmtap::daemon {

struct PauseSummary {
  int64_t time_ns = 0;
  // Taken since the summary before.
  int64_t humongous_regions = 0;
  int tenuring_threshold = 0;
  // Of each age from 1.
  std::vector<int64_t> bytes;
};

class PauseQueue {
 public:
  void AddPause(int64_t end_ns, v1::GcPause pause, bool lacks_summary, GcHistory& history);
  void AddSummary(PauseSummary summary, GcHistory& history);
  // No summary will come for the pauses so far.
  void Flush(GcHistory& history) { Release(true, history); }

 private:
  struct Held {
    int64_t end_ns;
    v1::GcPause pause;
    bool lacks_summary;
  };

  void Release(bool all, GcHistory& history);
  void DropSummary();

  std::deque<Held> held_;
  // With -Xlog:async they come before their pauses.
  std::deque<PauseSummary> summaries_;
  // From the summaries of other pauses, for the next young one.
  int64_t humongous_regions_ = 0;
};

}  // namespace jvmtap::daemon

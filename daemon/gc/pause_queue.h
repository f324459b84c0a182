// Passes pauses on to the history in order, each young one of G1 with its age table. The agent adds
// that table to the log as one line just after the pause, since the JVM would write a line for each
// age within it. Not thread-safe.
#pragma once

#include <deque>
#include <vector>

#include "daemon/gc/gc_history.h"

namespace jvmtap::daemon {

class PauseQueue {
 public:
  void AddPause(int64_t end_ns, v1::GcPause pause, bool lacks_ages, GcHistory& history);
  // The bytes of each age from 1.
  void AddTable(int64_t time_ns, std::vector<int64_t> bytes, GcHistory& history);
  // No table will come for the pauses so far.
  void Flush(GcHistory& history) { Release(true, history); }

 private:
  struct Held {
    int64_t end_ns;
    v1::GcPause pause;
    bool lacks_ages;
  };
  struct Table {
    int64_t time_ns;
    std::vector<int64_t> bytes;
  };

  void Release(bool all, GcHistory& history);

  std::deque<Held> held_;
  // With -Xlog:async they come before their pauses.
  std::deque<Table> tables_;
};

}  // namespace jvmtap::daemon

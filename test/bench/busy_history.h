// The history of a busy JVM that has run until now, made by the daemon's own code on a simulated
// clock. In each second it has 100 waits, 20 owner samples and 2 pauses. Its threads, stacks,
// counters and readings of memory are a real JVM's.
#pragma once

#include <memory>
#include <thread>

#include "test/bench/tape.h"

namespace jvmtap::rig {

// Of a JVM with 200 threads that wait on 300 stacks. It takes some seconds.
Tape RecordBusyAgent(const Jdk& jdk);

class BusyHistory {
 public:
  static constexpr char kName[] = "busy";
  static constexpr int64_t kWaitsPerSecond = 100;

  // `tape` is from RecordBusyAgent.
  BusyHistory(const Tape& tape, int64_t seconds);
  ~BusyHistory();

  // For a daemon's --data-dir.
  const std::string& dir() const { return dir_.path(); }
  int64_t peak_bytes() const { return peak_bytes_; }
  // Has the JVM connect to that daemon and run on while the thread lives. It obeys no command.
  std::jthread Resume(const Rig& rig);

 private:
  class Agent;

  ScratchDirectory dir_;
  std::unique_ptr<Agent> agent_;
  int64_t peak_bytes_ = 0;
};

}  // namespace jvmtap::rig

// What a real agent sent, and the means to send it again as from other JVMs.
#pragma once

#include <functional>
#include <vector>

#include "jvmtap/wire/v1/wire.pb.h"
#include "proto/descriptor.h"
#include "test/rig/rig.h"

namespace jvmtap::rig {

using Tape = std::vector<wire::v1::AgentFrame>;

// Plays the daemon's part while `drive` runs, which it does once the workload is ready.
// `arguments` are JVM options, and then the class and its arguments.
Tape RecordAgent(const Jdk& jdk, const Words& arguments,
                 const std::function<void(Process&)>& drive);

// An agent's end of a connection to a daemon.
class AgentSocket {
 public:
  explicit AgentSocket(const Rig& rig);

  // Waits while the daemon is behind.
  void Send(const wire::v1::AgentFrame& frame) const;

 private:
  Descriptor socket_;
};

}  // namespace jvmtap::rig

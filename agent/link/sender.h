// The thread that ships everything to the daemon. It never enters the JVM, so it keeps going during
// a pause. While there is no daemon it leaves events in their buffers and keeps trying to connect.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/link/connection.h"
#include "agent/link/frame_builder.h"
#include "agent/link/mailbox.h"
#include "agent/link/source.h"
#include "agent/trace/clock.h"
#include "agent/trace/trace.h"

namespace jvmtap::agent {

class Sender {
 public:
  Sender(Trace& trace, Mailbox& mailbox, std::vector<Source*> sources, Identity identity,
         std::string socket_path, std::optional<uid_t> trusted_uid);

  // Throws std::system_error if the thread cannot be made.
  void Start();

  // Ships what is left and ends the thread. It waits 150 ms at most, whatever the daemon does.
  void Finish();

 private:
  enum class Round : uint8_t { kEventsOnly, kTick, kLast };

  void Run();
  // Returns after the last frame, and throws if the connection ends before that.
  void Serve(Connection& connection);
  void Obey(const DaemonFrame& frame);
  void Ship(Connection& connection, Round round);
  void ShipWaits(Connection& connection);
  void AddStatistics();
  void RenewMetadata();
  void SendFrame(Connection& connection);

  Trace& trace_;
  Mailbox& mailbox_;
  const std::vector<Source*> sources_;
  const Identity identity_;
  const std::string socket_path_;
  const std::optional<uid_t> trusted_uid_;
  std::atomic<bool> finishing_{false};
  Doorbell finished_;

  FrameBuilder frame_;
  uint64_t sequence_ = 0;
  uint64_t shipped_ = 0;
  // Collected but not yet shipped; they outlive a broken connection.
  std::vector<EventBuffer*> backlog_;
  std::vector<Command> metadata_commands_;
  std::array<uint64_t, kStatisticNames.size()> totals_at_reset_{};
  CpuMeter cpu_;
};

}  // namespace jvmtap::agent

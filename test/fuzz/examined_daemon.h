// A daemon's insides, and the checks on whatever state an input has left them in.
#pragma once

#include <optional>
#include <string>

#include "test/fuzz/target.h"
#include "test/history/simulated_daemon.h"
#include "test/session/scripted_session.h"

namespace jvmtap::fuzz {

class ExaminedDaemon : public daemon::SimulatedDaemon {
 public:
  ExaminedDaemon() : SimulatedDaemon({"", 0}) {}

  // Fills in the id and sequence number, unless the frame has them. Returns whether it was taken;
  // if not, the next frame is the first of a new connection.
  bool Receive(const std::string& frame);
  // Connects a JVM that has said nothing else, at the times of the scripted session.
  void Greet();
  // Sends the frame as the whole of the JVM's next second. It must be taken.
  void ReceiveSecond(wire::v1::AgentFrame frame);

  // Makes every kind of query and a scrape. Each must be refused with a cause, or give a reply that
  // a client can read. Unless a JVM is from a bundle, the reply's figures must also agree.
  void Examine() const;
  // Saves, and requires that the totals stay as they were.
  void Save();
  // Of the first JVM.
  absl::StatusOr<std::string> Export();
  // Those that a save or an export must keep, as text.
  std::string Totals() const;

 private:
  std::optional<daemon::AgentStream> stream_;
  uint64_t frames_ = 0;
};

// With a file of these bytes.
absl::Status OpenBundleOf(const std::string& bytes, daemon::Registry& registry);

}  // namespace jvmtap::fuzz

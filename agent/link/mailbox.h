// What the sender and the agent's worker threads have for each other. It takes a mutex, so it is
// not for application threads, except where noted. No call enters the JVM.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "agent/trace/doorbell.h"

namespace jvmtap::agent {

struct Command {
  uint64_t id;
  uint32_t seconds;
  std::string argument;
  // Set by the mailbox.
  uint64_t connection = 0;
};

class Mailbox {
 public:
  explicit Mailbox(Doorbell& sender_bell) : sender_bell_(sender_bell) {}

  // For workers.

  // Whether a daemon is connected that understands a wire Feature. Any thread may ask.
  bool Wanted(uint32_t feature) const {
    return (wanted_.load(std::memory_order_relaxed) >> feature & 1) != 0;
  }
  // Differs for each connection, and is 0 while there is none.
  uint64_t connection() const;
  // Rings when a daemon connects or a command arrives.
  Doorbell& poller_bell() { return poller_bell_; }
  // Those of one wire Command that are waiting.
  std::vector<Command> TakeCommands(uint32_t kind);
  // Adds encoded fields of AgentFrame to the next frame, unless too many are waiting.
  void Post(std::string_view encoded);
  // The same, ahead of the limit, unless that connection has ended. Returns whether it was added.
  bool Answer(uint64_t connection, std::string_view encoded);
  void Complete(const std::vector<Command>& commands);
  // An empty reason means that the feature works.
  void SetShortfall(uint32_t feature, const std::string& reason);
  // The same for a feature that could work. It shows unless there is a shortfall as well.
  void SetSwitchedOff(uint32_t feature, const std::string& reason);

  // For the sender.

  // Begins or, with no features, ends a connection. Anything left from the last one is dropped.
  void SetWanted(uint64_t feature_bits);
  void AddCommand(uint32_t kind, Command command);
  std::string TakePosted();
  std::map<uint32_t, std::string> shortfalls() const;

 private:
  Doorbell& sender_bell_;
  Doorbell poller_bell_;
  std::atomic<uint64_t> wanted_{0};
  mutable std::mutex mutex_;
  std::map<uint32_t, std::vector<Command>> commands_;
  uint64_t connections_ = 0;
  std::string posted_;
  std::map<uint32_t, std::string> switched_off_;
  std::map<uint32_t, std::string> shortfalls_;
};

}  // namespace jvmtap::agent

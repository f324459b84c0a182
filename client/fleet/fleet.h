// Asks many daemons at once. No daemon waits for another, so one that hangs costs only its own
// answer. Any thread may call, and connections are kept between calls.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/client.h"
#include "jvmtap/v1/jvm.pb.h"

namespace jvmtap::fleet {

// What one daemon said when asked for its JVMs.
struct Roll {
  std::string server;
  absl::Status status;
  // A JVM that several addresses lead to is in only one roll.
  std::vector<v1::Jvm> jvms;
};

class Fleet {
 public:
  // Removes the JVMs that are not wanted from those of one daemon, which are oldest first.
  using Choose = std::function<void(std::vector<v1::Jvm>&)>;
  // Calls through the client end by the deadline of the whole survey.
  using Visit = std::function<void(const Client&, const v1::Jvm&)>;

  explicit Fleet(const std::vector<Server>& servers);

  // Visits each server on a thread of its own. Calls through the client end within `timeout` from
  // now.
  void ForEach(absl::Duration timeout,
               const std::function<void(size_t index, const Client&)>& visit) const;

  // Lists each daemon's JVMs and visits the chosen ones, on many threads at once. Gives a roll for
  // each server, in their order.
  std::vector<Roll> Survey(absl::Duration timeout, const Choose& choose = {},
                           const Visit& visit = {}) const;

  // The client of the server that a roll names, or null.
  const Client* Find(const std::string& server) const;

 private:
  std::vector<Client> clients_;
};

}  // namespace jvmtap::fleet

// Turns what users give to --server into daemons' addresses.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/server.h"

namespace jvmtap::fleet {

inline constexpr size_t kMaxServers = 4096;

// Each value is a socket's path, HOST:PORT, or a file with one of those on each line. A host with
// several addresses gives a server for each. One that is not resolved within `timeout` gives a
// server with a fault, whose calls all fail. No address is given twice.
absl::StatusOr<std::vector<Server>> FindServers(const std::vector<std::string>& values,
                                                const Credentials& credentials,
                                                absl::Duration timeout);

// The servers that were `found` just now; but a name whose lookup failed keeps those that were
// `known`.
std::vector<Server> RenewServers(const std::vector<Server>& known,
                                 const std::vector<Server>& found);

}  // namespace jvmtap::fleet

// A daemon of one's own, and real JVMs with the agent to connect to it.
#pragma once

#include <memory>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "client/client.h"
#include "jvmtap/v1/jvm.pb.h"
#include "jvmtap/v1/locks.pb.h"
#include "test/rig/process.h"

namespace jvmtap::rig {

// For the environment of every daemon that a test starts. A flag takes precedence.
inline constexpr char kNoDiscovery[] = "JVMTAP_DISCOVER=none";

// The daemon flags that make it discover what this process has started.
Words DiscoverOwn();

struct Jdk {
  std::string Tool(const std::string& name) const { return home + "/bin/" + name; }

  int major;
  std::string home;
};
inline std::ostream& operator<<(std::ostream& out, const Jdk& jdk) {
  return out << "Jdk" << jdk.major;
}

// Those in $JVMTAP_JDKS, which ./dev sets to MAJOR=HOME pairs with colons between, oldest first.
std::vector<Jdk> Jdks(int oldest = 0);

// The absolute path of a file under the installation, such as "bin/jvmtap".
std::string Installed(const std::string& file);
std::string WorkloadClassPath();

Words Join(Words first, const Words& second);

class Rig {
 public:
  // Starts the daemon.
  explicit Rig(const Words& flags = {}) { StartDaemon(flags); }

  void StartDaemon(const Words& flags = {});
  // Returns its exit status.
  int StopDaemon(int signal);
  Process& daemon() { return *daemon_; }
  const std::string& dir() const { return dir_.path(); }

  // The JVM option that loads the agent, with `options` added to its own.
  std::string Agent(const std::string& options = "") const;
  // `arguments` are JVM options and then a workload's class and its arguments.
  std::unique_ptr<Process> Java(const Jdk& jdk, const Words& arguments,
                                const std::string& agent_options = "") const;
  Outcome Cli(const Words& arguments) const;

  Client client() const { return Client(dir() + "/api.sock"); }
  template <typename Reply>
  Reply Call(const google::protobuf::Message& request) const {
    absl::StatusOr<Reply> reply = client().Call<Reply>(request);
    if (!reply.ok()) throw std::runtime_error(reply.status().ToString());
    return *std::move(reply);
  }

  // The following are about the JVM with this name, or the only one.

  // Waits until the daemon holds all that the JVM has done by now, and gives its status.
  v1::GetStatusResponse Settled(const std::string& jvm = "") const;
  // Settles first.
  v1::QueryLocksResponse Locks(const std::vector<v1::LockKey>& keys,
                               v1::QueryLocksRequest request = {}) const;

 private:
  ScratchDirectory dir_;
  std::unique_ptr<Process> daemon_;
};

int64_t StatisticOf(const v1::GetStatusResponse& status, const std::string& name);
// Why a feature is unavailable; empty if it works.
std::string ShortfallOf(const v1::GetStatusResponse& status, const std::string& name);
// Whether a frame's "Class.method" is this.
bool HasFrame(const v1::Stack& stack, const std::string& method);

}  // namespace jvmtap::rig

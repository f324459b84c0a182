// A frame that the daemon sends to an agent. The agent reads the same as libprotobuf does from any
// frame that libprotobuf can write, and from any other it reads something or throws.
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/link/connection.h"
#include "test/fuzz/target.h"
#include "test/rig/process.h"

namespace jvmtap::fuzz {
namespace {

class DaemonEnd {
 public:
  DaemonEnd() {
    sockaddr_un address{AF_UNIX, {}};
    path_.copy(address.sun_path, sizeof(address.sun_path) - 1);
    Require(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 &&
            listen(listener_.get(), 1) == 0);
  }

  agent::DaemonFrame AsTheAgentReads(const std::string& frame) const {
    agent::Connection connection;
    Require(connection.Open(path_, std::nullopt));
    const Descriptor peer(accept(listener_.get(), nullptr, nullptr));
    const auto length = static_cast<uint32_t>(frame.size());
    const std::string bytes =
        std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + frame;
    Require(write(peer.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
    return connection.Receive();
  }

 private:
  const rig::ScratchDirectory dir_;
  const std::string path_ = dir_.path() + "/agent.sock";
  const Descriptor listener_{socket(AF_UNIX, SOCK_STREAM, 0)};
};

void RunCommands(const std::string& input) {
  static const DaemonEnd daemon;
  wire::v1::DaemonFrame expected;
  const bool is_canonical =
      expected.ParseFromString(input) && expected.SerializeAsString() == input &&
      wire::v1::DaemonFrame::GetReflection()->GetUnknownFields(expected).empty();
  agent::DaemonFrame frame;
  try {
    frame = daemon.AsTheAgentReads(input);
  } catch (const std::exception& error) {
    return Require(!is_canonical || input.size() > wire::v1::LIMIT_DAEMON_FRAME_BYTES,
                   error.what());
  }
  if (!is_canonical) return;
  uint64_t feature_bits = 0;
  for (const uint32_t feature : expected.features())
    feature_bits |= feature < 64 ? uint64_t{1} << feature : 0;
  Require(frame.feature_bits == feature_bits && frame.command_id == expected.command_id() &&
          frame.command == static_cast<uint32_t>(expected.command()) &&
          frame.seconds == expected.seconds() && frame.argument == expected.argument());
}

Inputs CommandSeeds(const Session& session) {
  wire::v1::DaemonFrame frame;
  *frame.mutable_features() = session[0].hello().features();
  frame.set_command_id(1);
  frame.set_command(wire::v1::COMMAND_DETAIL_GC);
  frame.set_seconds(60);
  frame.set_argument("argument");
  return {frame.SerializeAsString()};
}

const bool kCommands = AddTarget("commands", {RunCommands, CommandSeeds, true});

}  // namespace
}  // namespace jvmtap::fuzz

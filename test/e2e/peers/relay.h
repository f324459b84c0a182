// Stands between a real agent and a real daemon, on a socket in a directory of its own, and alters
// what they say to each other. It serves one connection at a time, on threads of its own.
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "jvmtap/wire/v1/wire.pb.h"
#include "proto/conventions.h"
#include "test/e2e/peers/wire_socket.h"

namespace jvmtap::rig {

class Relay {
 public:
  struct Changes {
    std::function<void(wire::v1::AgentFrame&)> to_daemon = [](auto&) {};
    std::function<void(wire::v1::DaemonFrame&)> to_agent = [](auto&) {};
  };

  Relay(const std::string& daemon_dir, Changes changes)
      : daemon_path_(daemon_dir + kAgentSocketName),
        changes_(std::move(changes)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  std::string agent_option() const { return "dir=" + dir_.path(); }

  // Sends bytes of its own to the agent. False if that is not connected and past its handshake.
  bool Inject(const std::string& bytes) {
    const std::scoped_lock lock(mutex_);
    return agent_ != nullptr && agent_->Send(bytes);
  }

 private:
  template <typename Frame, typename Then>
  void Forward(const WireSocket& from, const std::function<void(Frame&)>& change, Then then) {
    Frame frame;
    // A daemon may have nothing to say for hours.
    for (pollfd next{from.fd(), POLLIN, 0}; poll(&next, 1, -1) == 1 || errno == EINTR;) {
      const std::optional<std::string> bytes = from.ReceiveFrame();
      if (!bytes || !frame.ParseFromString(*bytes)) return;
      change(frame);
      then(Framed(frame.SerializeAsString()));
    }
  }

  void Run(const std::stop_token& stop) {
    const std::stop_callback stop_listening(stop, [&] { listener_.HangUp(); });
    for (int fd = 0; (fd = accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      const WireSocket agent(fd);
      const WireSocket daemon = WireSocket::To(daemon_path_);
      const std::stop_callback stop_serving(stop, [&] { agent.HangUp(); });
      const std::jthread back([&] {
        Forward(daemon, changes_.to_agent, [&](const std::string& frame) {
          const std::scoped_lock lock(mutex_);
          agent_ = &agent;
          agent.Send(frame);
        });
        agent.HangUp();
        const std::scoped_lock lock(mutex_);
        agent_ = nullptr;
      });
      Forward(agent, changes_.to_daemon, [&](const std::string& frame) { daemon.Send(frame); });
      // The daemon hangs up in turn, once it has read all.
      shutdown(daemon.fd(), SHUT_WR);
    }
  }

  const ScratchDirectory dir_;
  const WireSocket listener_ = WireSocket::Listening(dir_.path() + kAgentSocketName);
  const std::string daemon_path_;
  const Changes changes_;
  std::mutex mutex_;
  const WireSocket* agent_ = nullptr;
  std::jthread thread_;
};

// Frames for an agent with any command, known or not, and random arguments.
template <typename Random>
std::string RubbishCommands(int count, Random& random) {
  std::string bytes;
  for (wire::v1::DaemonFrame frame; count-- > 0; bytes += Framed(frame.SerializeAsString())) {
    frame.set_command_id(random());
    frame.set_command(static_cast<wire::v1::Command>(random() % (wire::v1::Command_MAX + 3)));
    frame.set_seconds(random());
    frame.mutable_argument()->resize(random() % 8 == 0 ? 4000 : random() % 20 + 1);
    for (char& byte : *frame.mutable_argument()) byte = static_cast<char>(random());
  }
  return bytes;
}

}  // namespace jvmtap::rig

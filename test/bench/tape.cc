#include "test/bench/tape.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <future>

namespace jvmtap::rig {
namespace {

// `join` is bind or connect.
Descriptor SocketIn(const std::string& dir, decltype(&connect) join) {
  Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  (dir + "/agent.sock").copy(address.sun_path, sizeof address.sun_path - 1);
  if (join(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    throw std::runtime_error("cannot use agent.sock in " + dir);
  return made;
}

void SendFrame(const Descriptor& socket, const google::protobuf::Message& frame) {
  const uint32_t size = frame.ByteSizeLong();
  std::string bytes(reinterpret_cast<const char*>(&size), sizeof size);
  frame.AppendToString(&bytes);
  if (send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes))
    throw std::runtime_error("the connection on agent.sock was closed");
}

Tape ReadUntilClosed(const Descriptor& listener) {
  const Descriptor agent(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  Tape tape;
  std::string bytes;
  for (uint32_t size = 0; recv(agent.get(), &size, sizeof size, MSG_WAITALL) == sizeof size;) {
    bytes.resize(size);
    if (recv(agent.get(), bytes.data(), size, MSG_WAITALL) != size) break;
    if (!tape.emplace_back().ParseFromString(bytes))
      throw std::runtime_error("the agent sent a damaged frame");
    if (!tape.back().has_hello()) continue;
    wire::v1::DaemonFrame welcome;
    *welcome.mutable_features() = tape.back().hello().features();
    SendFrame(agent, welcome);
  }
  return tape;
}

}  // namespace

Tape RecordAgent(const Jdk& jdk, const Words& arguments,
                 const std::function<void(Process&)>& drive) {
  const ScratchDirectory dir;
  const Descriptor listener = SocketIn(dir.path(), bind);
  listen(listener.get(), 1);
  const timeval patience = absl::ToTimeval(kPatience);
  setsockopt(listener.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::future<Tape> reader = std::async(std::launch::async, ReadUntilClosed, std::cref(listener));
  {
    // It is killed, so the tape is of a JVM that still runs.
    Process jvm(
        Join({jdk.Tool("java"), "-XX:NativeMemoryTracking=summary", "-cp", WorkloadClassPath(),
              "-agentpath:" + Installed("lib/libjvmtap.so") + "=dir=" + dir.path()},
             arguments));
    jvm.Await("ready");
    drive(jvm);
  }
  Tape tape = reader.get();
  if (tape.size() < 2) throw std::runtime_error("the agent sent nothing");
  return tape;
}

AgentSocket::AgentSocket(const Rig& rig) : socket_(SocketIn(rig.dir(), connect)) {}

void AgentSocket::Send(const wire::v1::AgentFrame& frame) const { SendFrame(socket_, frame); }

}  // namespace jvmtap::rig

// A test's end of a connection, on a Unix socket or a loopback port. Calls block, but not for ever.
#pragma once

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <optional>
#include <stdexcept>
#include <string>

#include "proto/descriptor.h"
#include "test/rig/process.h"

namespace jvmtap::rig {

inline std::string LengthPrefix(uint32_t length) {
  return {reinterpret_cast<const char*>(&length), sizeof(length)};
}
inline std::string Framed(const std::string& bytes) { return LengthPrefix(bytes.size()) + bytes; }

class WireSocket {
 public:
  explicit WireSocket(int fd) : socket_(fd) {
    const timeval patience = absl::ToTimeval(kPatience);
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(fd, SOL_SOCKET, option, &patience, sizeof(patience));
  }

  // `address` is a path, or 127.0.0.1:PORT.
  static WireSocket To(const std::string& address) { return At(address, connect); }
  static WireSocket Listening(const std::string& path) {
    WireSocket listener = At(path, bind);
    listen(listener.fd(), 16);
    return listener;
  }

  int fd() const { return socket_.get(); }
  // False if the other side has gone.
  bool Send(const std::string& bytes) const {
    return send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }
  // Empty if the other side has gone.
  std::optional<std::string> ReceiveFrame() const {
    uint32_t length = 0;
    if (!ReceiveAll(&length, sizeof(length))) return std::nullopt;
    std::string bytes(length, '\0');
    return ReceiveAll(bytes.data(), length) ? std::optional(bytes) : std::nullopt;
  }
  // What has arrived by now.
  std::string ReceiveReady() const {
    std::string bytes(1 << 16, '\0');
    bytes.resize(std::max<ssize_t>(0, recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT)));
    return bytes;
  }
  bool IsClosedByPeer() const {
    pollfd state{fd(), POLLRDHUP, 0};
    return poll(&state, 1, 0) == 1;
  }
  // Any thread may call, to end another's wait.
  void HangUp() const { shutdown(fd(), SHUT_RDWR); }

 private:
  static WireSocket At(const std::string& address, int (*call)(int, const sockaddr*, socklen_t)) {
    const bool is_path = address.starts_with('/');
    WireSocket made(socket(is_path ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_un path{AF_UNIX, {}};
    address.copy(path.sun_path, sizeof(path.sun_path) - 1);
    sockaddr_in port{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    if (!is_path) port.sin_port = htons(std::stoi(address.substr(address.find(':') + 1)));
    if ((is_path ? call(made.fd(), reinterpret_cast<sockaddr*>(&path), sizeof(path))
                 : call(made.fd(), reinterpret_cast<sockaddr*>(&port), sizeof(port))) != 0)
      throw std::runtime_error("cannot use " + address);
    return made;
  }

  bool ReceiveAll(void* destination, size_t bytes) const {
    for (size_t done = 0; done < bytes;) {
      const ssize_t count = read(fd(), static_cast<char*>(destination) + done, bytes - done);
      if (count == 0 || (count < 0 && errno != EINTR)) return false;
      done += std::max<ssize_t>(0, count);
    }
    return true;
  }

  Descriptor socket_;
};

}  // namespace jvmtap::rig

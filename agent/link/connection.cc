#include "agent/link/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <protozero/pbf_reader.hpp>
#include <stdexcept>

#include "agent/trace/clock.h"
#include "agent/trace/lasting_descriptor.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr int kFramePatienceMs = 1000;

}  // namespace

bool Connection::Open(const std::string& path, std::optional<uid_t> trusted_uid) {
  socket_ = LastingDescriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  ucred peer{};
  socklen_t size = sizeof(peer);
  return connect(fd(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 &&
         getsockopt(fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == geteuid() || peer.uid == 0 || peer.uid == trusted_uid);
}

void Connection::Send(std::string_view frame) {
  const auto length = static_cast<uint32_t>(frame.size());
  std::string_view header(reinterpret_cast<const char*>(&length), sizeof(length));
  while (!frame.empty()) {
    iovec parts[] = {{const_cast<char*>(header.data()), header.size()},
                     {const_cast<char*>(frame.data()), frame.size()}};
    msghdr message{};
    message.msg_iov = parts;
    message.msg_iovlen = std::size(parts);
    const ssize_t sent = sendmsg(fd(), &message, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) throw std::runtime_error("the daemon has gone");
    const size_t of_header = std::min<size_t>(sent, header.size());
    header.remove_prefix(of_header);
    frame.remove_prefix(sent - of_header);
  }
}

void Connection::ReadExactly(void* destination, size_t bytes, bool begins_frame) {
  for (size_t done = 0; done < bytes;) {
    // A daemon writes whole frames. Without this, half of one would silence the agent for good.
    pollfd more{fd(), POLLIN, 0};
    if (poll(&more, 1, begins_frame && done == 0 ? -1 : kFramePatienceMs) == 0)
      throw std::runtime_error("the daemon has stalled within a frame");
    const ssize_t count = read(fd(), static_cast<char*>(destination) + done, bytes - done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw std::runtime_error("the daemon has gone");
    done += count;
  }
}

DaemonFrame Connection::Receive() {
  using protozero::pbf_wire_type;
  using protozero::tag_and_type;
  uint32_t length = 0;
  const Pace::Clock::time_point now{std::chrono::nanoseconds(NowNs())};
  if (const auto wait = std::chrono::ceil<std::chrono::milliseconds>(pace_.Take(now));
      wait.count() > 0)
    poll(nullptr, 0, static_cast<int>(wait.count()));
  ReadExactly(&length, sizeof(length), true);
  if (length > fields::Limit::LIMIT_DAEMON_FRAME_BYTES) throw std::runtime_error("frame too long");
  std::string bytes(length, '\0');
  ReadExactly(bytes.data(), length, false);

  DaemonFrame frame;
  for (protozero::pbf_reader reader(bytes); reader.next();) {
    switch (reader.tag_and_type()) {
      case tag_and_type(fields::DaemonFrame::features, pbf_wire_type::length_delimited):
        for (const uint32_t feature : reader.get_packed_uint32()) {
          if (feature < 64) frame.feature_bits |= uint64_t{1} << feature;
        }
        break;
      case tag_and_type(fields::DaemonFrame::command_id, pbf_wire_type::varint):
        frame.command_id = reader.get_uint64();
        break;
      case tag_and_type(fields::DaemonFrame::command, pbf_wire_type::varint):
        frame.command = reader.get_uint32();
        break;
      case tag_and_type(fields::DaemonFrame::seconds, pbf_wire_type::varint):
        frame.seconds = reader.get_uint32();
        break;
      case tag_and_type(fields::DaemonFrame::argument, pbf_wire_type::length_delimited):
        frame.argument = reader.get_string();
        break;
      default:
        reader.skip();
    }
  }
  return frame;
}

}  // namespace jvmtap::agent

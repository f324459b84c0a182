#include "client/attach/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

namespace jvmtap::attach {
namespace {

Descriptor OpenSocket(const std::string& path, decltype(&connect) connect_or_bind) {
  Descriptor opened(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{kPatienceSeconds, 0};
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(opened.get(), SOL_SOCKET, direction, &patience, sizeof(patience));
  sockaddr_un address{AF_UNIX, {}};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  if (connect_or_bind(opened.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0)
    opened.Reset(-1);
  return opened;
}

}  // namespace

Descriptor ConnectTo(const std::string& path) { return OpenSocket(path, connect); }

Descriptor ListenAt(const std::string& path) {
  Descriptor opened = OpenSocket(path, bind);
  if (opened.valid() && listen(opened.get(), 4) != 0) opened.Reset(-1);
  return opened;
}

}  // namespace jvmtap::attach

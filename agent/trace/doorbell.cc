#include "agent/trace/doorbell.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "agent/trace/clock.h"
#include "agent/trace/lasting_descriptor.h"

namespace jvmtap::agent {

Doorbell::Doorbell() : event_(LastingDescriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {
  if (!event_.valid()) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Doorbell::Ring() { eventfd_write(event_.get(), 1); }

bool Doorbell::Wait(int64_t deadline_ns, pollfd* other) {
  pollfd fds[2] = {{event_.get(), POLLIN, 0}, other != nullptr ? *other : pollfd{-1, 0, 0}};
  const int64_t left_ns = std::max<int64_t>(0, deadline_ns - NowNs());
  const timespec left{left_ns / kSecondNs, left_ns % kSecondNs};
  ppoll(fds, 2, deadline_ns == kForever ? nullptr : &left, nullptr);
  if (other != nullptr) other->revents = fds[1].revents;
  eventfd_t count = 0;
  const bool rang = (fds[0].revents & POLLIN) != 0 && eventfd_read(event_.get(), &count) == 0;
  // An application that closes or replaces descriptors it does not own must not make the caller
  // spin.
  if (!rang && fds[0].revents != 0)
    poll(nullptr, 0, static_cast<int>(std::min<int64_t>(100, left_ns / kMillisecondNs + 1)));
  return rang;
}

}  // namespace jvmtap::agent

// For a descriptor that the agent keeps. Any thread may call.
#pragma once

#include <fcntl.h>

#include "proto/descriptor.h"

namespace jvmtap::agent {

// Owns `fd`, under a number above 2. If the process began with those closed, the application would
// otherwise write its output to the agent's descriptor, or replace it with System.out.close().
inline Descriptor LastingDescriptor(int fd) {
  Descriptor given(fd);
  if (!given.valid() || fd > STDERR_FILENO) return given;
  return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

}  // namespace jvmtap::agent

#include "agent/hotspot/safe_reader.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

namespace jvmtap::agent {

SafeReader::SafeReader() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "pipe");
  read_end_.Reset(ends[0]);
  write_end_.Reset(ends[1]);
}

bool SafeReader::Copy(uintptr_t address, void* destination, size_t bytes) const {
  const ssize_t written = write(write_end_.get(), reinterpret_cast<const void*>(address), bytes);
  return written > 0 && read(read_end_.get(), destination, bytes) == static_cast<ssize_t>(bytes);
}

}  // namespace jvmtap::agent

#include "agent/hotspot/safe_reader.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

#include "agent/trace/lasting_descriptor.h"

namespace jvmtap::agent {

SafeReader::SafeReader() {
  if (int ends[2]; pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) {
    read_end_ = LastingDescriptor(ends[0]);
    write_end_ = LastingDescriptor(ends[1]);
  }
  if (!read_end_.valid() || !write_end_.valid())
    throw std::system_error(errno, std::generic_category(), "pipe");
}

bool SafeReader::Copy(uintptr_t address, void* destination, size_t bytes) const {
  const ssize_t written = write(write_end_.get(), reinterpret_cast<const void*>(address), bytes);
  return written > 0 && read(read_end_.get(), destination, bytes) == static_cast<ssize_t>(bytes);
}

}  // namespace jvmtap::agent

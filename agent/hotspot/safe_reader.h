// Reads memory that the JVM may free or unmap at any moment. It goes through a pipe, so the kernel
// reports a bad address instead of raising a signal; process_vm_readv would do, but sandboxes kill
// processes that call it. For one thread at a time.
#pragma once

#include <cstdint>
#include <optional>

#include "proto/descriptor.h"

namespace jvmtap::agent {

class SafeReader {
 public:
  // Throws std::system_error if the process has no descriptors left.
  SafeReader();

  // What is there may be garbage.
  template <typename T>
  std::optional<T> Read(uintptr_t address) const {
    T value;
    return Copy(address, &value, sizeof(value)) ? std::optional(value) : std::nullopt;
  }

 private:
  bool Copy(uintptr_t address, void* destination, size_t bytes) const;

  Descriptor read_end_;
  Descriptor write_end_;
};

}  // namespace jvmtap::agent

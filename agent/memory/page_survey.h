// One count of the process's resident pages by the kind of mapping that they are in. It neither
// enters the JVM nor takes a lock of the allocator.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "agent/memory/address_space.h"

namespace jvmtap::agent {

struct AddressRange {
  uintptr_t start;
  uintptr_t end;
};

// As the wire message MemoryLayout.
struct PageCounts {
  size_t heap_bytes = 0;
  size_t shared_heap_bytes = 0;
  size_t code_bytes = 0;
  size_t stack_bytes = 0;
  size_t arena_bytes = 0;
  size_t block_bytes = 0;
  size_t file_copy_bytes = 0;
  size_t startup_bytes = 0;
  size_t other_bytes = 0;
  // Where `arena_bytes` are, in order of address.
  std::vector<AddressRange> arenas;
};

struct KnownRanges {
  uintptr_t heap_start;
  uintptr_t heap_end;
  // The mappings at the JVM's start, by address.
  std::span<const Mapping> startup;
  // Whether malloc is glibc's, whose arenas and blocks can be recognised.
  bool glibc;
};

// Nothing if the kernel does not say which pages are resident. Throws std::system_error if the
// process has no descriptors left. `stopping` is for the PageMap.
std::optional<PageCounts> SurveyPages(const KnownRanges& known,
                                      const std::atomic<bool>* stopping = nullptr);

}  // namespace jvmtap::agent

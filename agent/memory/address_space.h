// The process's mappings and which of their pages are resident, as the kernel tells. Unlike smaps,
// which holds the address space's lock for a whole mapping, it does so 2 MB at a time. For one
// thread at a time.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "agent/trace/pages.h"
#include "proto/descriptor.h"

namespace jvmtap::agent {

struct Mapping {
  enum class Kind : uint8_t {
    kInaccessible,
    kAnonymous,
    // Where glibc's first arena is.
    kProgramBreak,
    kFirstStack,
    kPrivateFile,
    // ZGC's, or one given by -XX:AllocateHeapAt.
    kSharedHeap,
    kOther,
  };

  size_t bytes() const { return end - start; }

  uintptr_t start;
  uintptr_t end;
  Kind kind;
  bool executable;
};

// By address. Empty if /proc is not there.
std::vector<Mapping> ReadMappings();

class PageMap {
 public:
  // Once `stopping` is set, its methods throw std::runtime_error. Terabytes of address space take
  // seconds, and an exiting JVM waits 300 ms for a thread in native code.
  explicit PageMap(const std::atomic<bool>* stopping = nullptr);

  // False in some sandboxes, and in a process that may not be traced.
  bool works() const { return resident_mask_ != 0; }

  // Of pages that count as anonymous in RSS.
  size_t AnonymousBytes(uintptr_t start, uintptr_t end) {
    return Count(start, end, resident_mask_ | kFile, resident_mask_);
  }
  size_t MappedBytes(uintptr_t start, uintptr_t end) {
    return Count(start, end, kPresent, kPresent);
  }
  // Whether the page at `address` is such a one. Those up to `end` are likely to be asked next.
  bool IsAnonymous(uintptr_t address, uintptr_t end) {
    return (Entry(address, end) & (resident_mask_ | kFile)) == resident_mask_;
  }

 private:
  static constexpr uint64_t kPresent = uint64_t{1} << 63;
  static constexpr uint64_t kFile = uint64_t{1} << 61;
  static constexpr uint64_t kExclusive = uint64_t{1} << 56;

  uint64_t Entry(uintptr_t address, uintptr_t end);
  size_t Count(uintptr_t start, uintptr_t end, uint64_t mask, uint64_t wanted);

  const size_t page_bytes_ = PageBytes();
  const std::atomic<bool>* stopping_;
  Descriptor file_;
  uint64_t resident_mask_ = 0;
  // Those of the pages from first_page_ on.
  std::vector<uint64_t> entries_;
  size_t first_page_ = 0;
};

}  // namespace jvmtap::agent

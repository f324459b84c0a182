// Estimates how many blocks glibc has on its free lists, without taking its locks. To give its
// totals it walks them all with an arena locked, which takes seconds if there are millions.
#pragma once

#include <cstddef>
#include <span>

#include "agent/memory/page_survey.h"

namespace jvmtap::agent {

struct FreeBlocks {
  size_t count = 0;
  // In those of up to 8 KB. Larger ones are too few for a sample.
  size_t small_bytes = 0;
};

// `arenas` are in order of address. It reads a thousandth of them, so the figures are rough below
// tens of thousands of blocks. Throws std::system_error if the process has no descriptors left.
FreeBlocks EstimateFreeBlocks(std::span<const AddressRange> arenas);

}  // namespace jvmtap::agent

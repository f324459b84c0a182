#include "agent/memory/free_blocks.h"

#include <algorithm>
#include <array>

#include "agent/hotspot/safe_reader.h"
#include "agent/trace/arena.h"

namespace jvmtap::agent {
namespace {

constexpr size_t kBlockAlignment = 16;
constexpr size_t kBlocksInWindow = 16;
constexpr size_t kWindowBytes = kBlocksInWindow * kBlockAlignment;
constexpr size_t kWindowsInStride = 1024;
constexpr size_t kLargestFastBlockBytes = 176;
constexpr size_t kLargestSmallBlockBytes = 8 << 10;

// How a block begins. In one that is in use, the links are the application's data.
struct BlockHead {
  size_t bytes() const { return size & ~size_t{7}; }
  // A block on a fast list counts as in use for this.
  bool follows_used() const { return (size & 1) != 0; }

  size_t size_before;
  size_t size;
  uintptr_t next;
  uintptr_t previous;
};

class FreeLists {
 public:
  explicit FreeLists(std::span<const AddressRange> arenas) : arenas_(arenas) {}

  // The window stands for a whole stride.
  void Sample(uintptr_t window, FreeBlocks& blocks) {
    if (!pages_.IsAnonymous(window, window + 1)) return;
    const auto words = reader_.Read<std::array<size_t, 2 * kBlocksInWindow + 1>>(window);
    for (size_t i = 0; words && i < kBlocksInWindow; ++i) {
      const BlockHead head{0, (*words)[2 * i + 1], (*words)[2 * i + 2], 0};
      if (!IsListed(window + i * kBlockAlignment, head)) continue;
      blocks.count += kWindowsInStride;
      if (head.bytes() <= kLargestSmallBlockBytes)
        blocks.small_bytes += head.bytes() * kWindowsInStride;
    }
  }

 private:
  // Blocks that have been joined leave their heads behind, so the neighbours must agree.
  bool IsListed(uintptr_t block, const BlockHead& head) const {
    if (!head.follows_used() || head.bytes() == 0 || head.bytes() % kBlockAlignment != 0)
      return false;
    const BlockHead next = HeadAt(head.next);
    if (next.previous == block) return true;
    // Fast lists have one size and no links back. From glibc 2.32 a link is masked with its
    // address.
    const uintptr_t unmasked = head.next ^ ((block + offsetof(BlockHead, next)) >> 12);
    return head.bytes() <= kLargestFastBlockBytes &&
           (next.bytes() == head.bytes() || HeadAt(unmasked).bytes() == head.bytes()) &&
           HeadAt(block + head.bytes()).follows_used();
  }

  // Zeros outside the arenas, where a read could have the kernel fetch a page of a file.
  BlockHead HeadAt(uintptr_t address) const {
    const auto arena = std::ranges::upper_bound(arenas_, address, {}, &AddressRange::end);
    if (address % kBlockAlignment != 0 || arena == arenas_.end() || address < arena->start)
      return {};
    return reader_.Read<BlockHead>(address).value_or(BlockHead{});
  }

  const std::span<const AddressRange> arenas_;
  PageMap pages_;
  const SafeReader reader_;
};

}  // namespace

FreeBlocks EstimateFreeBlocks(std::span<const AddressRange> arenas) {
  FreeLists lists(arenas);
  FreeBlocks blocks;
  for (const auto& [start, end] : arenas) {
    for (uintptr_t stride = start; stride < end; stride += kWindowsInStride * kWindowBytes) {
      // At a fixed place in each stride, a regular pattern of blocks could hide them all.
      const uintptr_t window = stride + MixHash(0, stride) % kWindowsInStride * kWindowBytes;
      if (window < end) lists.Sample(window, blocks);
    }
  }
  return blocks;
}

}  // namespace jvmtap::agent

#include "agent/memory/page_survey.h"

#include <algorithm>
#include <array>
#include <map>

#include "agent/hotspot/safe_reader.h"

namespace jvmtap::agent {
namespace {

// glibc aligns each part of an arena to its largest size.
constexpr size_t kArenaPartBytes = 64 << 20;
constexpr size_t kLargestGuardPages = 5;
constexpr size_t kSmallestStackBytes = 64 << 10;
constexpr size_t kLargestLoneStackBytes = 8 << 20;
// Each costs two system calls.
constexpr int kProbesPerMapping = 2100;
constexpr int kProbesPerSurvey = 8192;

class PageSurvey {
 public:
  PageSurvey(const KnownRanges& known, PageMap& pages) : known_(known), pages_(pages) {}

  PageCounts Run() {
    for (size_t i = 0; i < mappings_.size(); ++i) {
      if (IsAboveGuard(i)) ++stack_sizes_[mappings_[i].bytes()];
    }
    if (!stack_sizes_.empty())
      usual_stack_bytes_ = std::ranges::max_element(stack_sizes_, {}, [](const auto& entry) {
                             return entry.second;
                           })->first;
    for (size_t i = 0; i < mappings_.size(); ++i) {
      const Mapping& mapping = mappings_[i];
      const uintptr_t heap_start = std::clamp(known_.heap_start, mapping.start, mapping.end);
      const uintptr_t heap_end = std::clamp(known_.heap_end, mapping.start, mapping.end);
      if (mapping.kind == Mapping::Kind::kSharedHeap) {
        counts_.shared_heap_bytes += pages_.MappedBytes(mapping.start, mapping.end);
      } else if (mapping.kind != Mapping::Kind::kInaccessible &&
                 mapping.kind != Mapping::Kind::kOther) {
        Add(counts_.heap_bytes, heap_start, heap_end);
        AddOutsideHeap(i, mapping.start, heap_start);
        AddOutsideHeap(i, heap_end, mapping.end);
      }
    }
    return counts_;
  }

 private:
  void Add(size_t& count, uintptr_t start, uintptr_t end) {
    count += pages_.AnonymousBytes(start, end);
  }

  void AddArena(uintptr_t start, uintptr_t end) {
    counts_.arenas.push_back({start, end});
    Add(counts_.arena_bytes, start, end);
  }

  bool IsAboveGuard(size_t i) {
    return i > 0 && mappings_[i].kind == Mapping::Kind::kAnonymous &&
           mappings_[i].bytes() >= kSmallestStackBytes &&
           mappings_[i - 1].kind == Mapping::Kind::kInaccessible &&
           mappings_[i - 1].end == mappings_[i].start &&
           mappings_[i - 1].bytes() <= kLargestGuardPages * page_bytes_ &&
           ArenaBytesAt(mappings_[i].start, mappings_[i].end) == 0;
  }

  // Before Linux 6.7, a stack merges with an anonymous mapping that lies above it.
  uintptr_t EndOfStack(const Mapping& mapping) {
    const uintptr_t usual_end = mapping.start + usual_stack_bytes_;
    if (usual_end >= mapping.end) return mapping.end;
    const bool is_merged =
        BlockBytesAt(usual_end, mapping.end) != 0 ||
        (stack_sizes_[mapping.bytes()] == 1 && mapping.bytes() > kLargestLoneStackBytes);
    return is_merged ? usual_end : mapping.end;
  }

  void AddOutsideHeap(size_t i, uintptr_t start, uintptr_t end) {
    const Mapping& mapping = mappings_[i];
    if (start == end) return;
    if (mapping.kind == Mapping::Kind::kPrivateFile) {
      if (!mapping.executable) Add(counts_.file_copy_bytes, start, end);
    } else if (mapping.kind == Mapping::Kind::kProgramBreak) {
      known_.glibc ? AddArena(start, end) : Add(counts_.other_bytes, start, end);
    } else if (mapping.kind == Mapping::Kind::kFirstStack) {
      Add(counts_.stack_bytes, start, end);
    } else if (start == mapping.start && IsAboveGuard(i)) {
      const uintptr_t stack_end = std::min(EndOfStack(mapping), end);
      Add(counts_.stack_bytes, start, stack_end);
      AddAnonymous(stack_end, end);
    } else if (mapping.executable) {
      Add(counts_.code_bytes, start, end);
    } else {
      AddAnonymous(start, end);
    }
  }

  // The kernel merges neighbours, so one mapping may hold arenas, blocks and the JVM's structures.
  void AddAnonymous(uintptr_t address, uintptr_t end) {
    int probes = 0;
    while (address < end) {
      const size_t arena_bytes = ArenaBytesAt(address, end);
      const size_t bytes = arena_bytes != 0 ? arena_bytes : BlockBytesAt(address, end);
      if (bytes != 0) {
        arena_bytes != 0 ? AddArena(address, address + bytes)
                         : Add(counts_.block_bytes, address, address + bytes);
        address += bytes;
        continue;
      }
      const auto startup = std::ranges::upper_bound(known_.startup, address, {}, &Mapping::end);
      const bool is_startup = startup != known_.startup.end() && startup->start <= address;
      uintptr_t next = std::min(end, (address / kArenaPartBytes + 1) * kArenaPartBytes);
      if (startup != known_.startup.end())
        next = std::min(next, is_startup ? startup->end : startup->start);
      if (!is_startup && known_.glibc && probes < kProbesPerMapping && probes_ < kProbesPerSurvey) {
        // The next resident page may begin a block.
        uintptr_t page = address + page_bytes_;
        while (page < next && !pages_.IsAnonymous(page, end)) page += page_bytes_;
        next = page;
        ++probes;
        ++probes_;
      }
      Add(is_startup ? counts_.startup_bytes : counts_.other_bytes, address, next);
      address = next;
    }
  }

  // Zeros unless the page is resident, since reading would otherwise map it.
  std::array<size_t, 4> WordsAt(uintptr_t address, uintptr_t end) {
    if (!known_.glibc || !pages_.IsAnonymous(address, end)) return {};
    return reader_.Read<std::array<size_t, 4>>(address).value_or(std::array<size_t, 4>{});
  }

  // Such a part begins with its arena's address, the part before, its size and its accessible size.
  size_t ArenaBytesAt(uintptr_t address, uintptr_t end) {
    if (address % kArenaPartBytes != 0) return 0;
    const auto [arena, before, bytes, accessible_bytes] = WordsAt(address, end);
    const bool fits = arena != 0 && arena % kArenaPartBytes < 256 &&
                      before % kArenaPartBytes == 0 && bytes != 0 && bytes <= accessible_bytes &&
                      accessible_bytes <= kArenaPartBytes && accessible_bytes % page_bytes_ == 0;
    return fits ? std::min(accessible_bytes, end - address) : 0;
  }

  // A block in a mapping of its own begins with a zero, and its size with a flag in bit 1.
  size_t BlockBytesAt(uintptr_t address, uintptr_t end) {
    const std::array<size_t, 4> words = WordsAt(address, end);
    const size_t bytes = words[1] - 2;
    return words[0] == 0 && bytes % page_bytes_ == 0 && bytes <= end - address ? bytes : 0;
  }

  const KnownRanges& known_;
  PageMap& pages_;
  const size_t page_bytes_ = PageBytes();
  const std::vector<Mapping> mappings_ = ReadMappings();
  const SafeReader reader_;
  // How many mappings above a guard have each size.
  std::map<size_t, int> stack_sizes_;
  size_t usual_stack_bytes_ = 0;
  int probes_ = 0;
  PageCounts counts_;
};

}  // namespace

std::optional<PageCounts> SurveyPages(const KnownRanges& known, const std::atomic<bool>* stopping) {
  PageMap pages(stopping);
  return pages.works() ? std::optional(PageSurvey(known, pages).Run()) : std::nullopt;
}

}  // namespace jvmtap::agent

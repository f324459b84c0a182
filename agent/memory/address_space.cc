#include "agent/memory/address_space.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <string>
#include <string_view>

namespace jvmtap::agent {
namespace {

constexpr size_t kEntriesAtOnce = 4096;

// From such as "7f00-7f80 rw-p 00000000 00:00 0    [heap]".
Mapping ParseMapping(std::string_view line) {
  std::array<std::string_view, 5> words;
  for (std::string_view& word : words) {
    word = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(line.find_first_not_of(' ', word.size()), line.size()));
  }
  Mapping mapping{0, 0, Mapping::Kind::kOther, words[1].find('x') != std::string_view::npos};
  const char* dash = std::from_chars(words[0].begin(), words[0].end(), mapping.start, 16).ptr;
  if (dash != words[0].end()) std::from_chars(dash + 1, words[0].end(), mapping.end, 16);
  if (words[1].starts_with("---")) {
    mapping.kind = Mapping::Kind::kInaccessible;
  } else if (words[1].ends_with('s')) {
    const bool is_heap = line.find("java_heap") != std::string_view::npos ||
                         line.find("/jvmheap.") != std::string_view::npos;
    if (is_heap && line.find("hugetlb") == std::string_view::npos)
      mapping.kind = Mapping::Kind::kSharedHeap;
  } else if (line.empty() || line.starts_with("[anon:") || line.starts_with("[stack:")) {
    mapping.kind = Mapping::Kind::kAnonymous;
  } else if (line == "[heap]") {
    mapping.kind = Mapping::Kind::kProgramBreak;
  } else if (line == "[stack]") {
    mapping.kind = Mapping::Kind::kFirstStack;
  } else if (line.starts_with('/') && !line.starts_with("/anon_hugepage")) {
    mapping.kind = Mapping::Kind::kPrivateFile;
  }
  return mapping;
}

}  // namespace

std::vector<Mapping> ReadMappings() {
  const Descriptor file(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::vector<Mapping> mappings;
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = read(file.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), count);
    size_t start = 0;
    for (size_t end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      Mapping mapping = ParseMapping(std::string_view(text).substr(start, end - start));
      // One that grows between two reads is listed twice.
      if (!mappings.empty()) mapping.start = std::max(mapping.start, mappings.back().end);
      if (mapping.start < mapping.end) mappings.push_back(mapping);
    }
    text.erase(0, start);
  }
  return mappings;
}

PageMap::PageMap(const std::atomic<bool>* stopping)
    : stopping_(stopping), file_(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) {
  // A page that has only been read is present, but is the kernel's page of zeros. Since Linux 4.2
  // a bit tells them apart, which this thread's stack must have.
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const uint64_t entry = Entry(here, here + 1);
  if ((entry & kPresent) != 0) resident_mask_ = entry & (kPresent | kExclusive);
}

uint64_t PageMap::Entry(uintptr_t address, uintptr_t end) {
  const size_t page = address / page_bytes_;
  if (page - first_page_ >= entries_.size()) {
    if (stopping_ != nullptr && *stopping_) throw std::runtime_error("the JVM is exiting");
    first_page_ = page;
    entries_.assign(std::min(kEntriesAtOnce, (end - 1) / page_bytes_ - page + 1), 0);
    if (pread(file_.get(), entries_.data(), entries_.size() * sizeof(uint64_t),
              static_cast<off_t>(page * sizeof(uint64_t))) < 0)
      return 0;
  }
  return entries_[page - first_page_];
}

size_t PageMap::Count(uintptr_t start, uintptr_t end, uint64_t mask, uint64_t wanted) {
  size_t pages = 0;
  while (start < end) {
    Entry(start, end);
    const size_t first = start / page_bytes_ - first_page_;
    const size_t count =
        std::min(entries_.size() - first, (end - start + page_bytes_ - 1) / page_bytes_);
    for (size_t i = first; i < first + count; ++i) pages += (entries_[i] & mask) == wanted ? 1 : 0;
    start += count * page_bytes_;
  }
  return pages * page_bytes_;
}

}  // namespace jvmtap::agent

#include "agent/probes/age_table.h"

#include <unistd.h>

#include <charconv>
#include <cstring>
#include <string>

#include "agent/trace/clock.h"

namespace jvmtap::agent {

bool AgeTable::Find(std::string_view perf_data) {
  // An entry's name follows its header, whose last word is the offset of its value.
  constexpr size_t kHeaderBytes = 20;
  for (size_t age = 1; age <= words_.size(); ++age) {
    const std::string name = std::string("sun.gc.generation.0.agetable.bytes.") +
                             (age < 10 ? "0" : "") + std::to_string(age) + '\0';
    const size_t at = perf_data.find(name, kHeaderBytes);
    if (at == std::string_view::npos) return false;
    uint32_t offset = 0;
    std::memcpy(&offset, &perf_data[at - sizeof(offset)], sizeof(offset));
    if (at - kHeaderBytes + offset + sizeof(int64_t) > perf_data.size()) return false;
    words_[age - 1] = &perf_data[at - kHeaderBytes + offset];
  }
  return true;
}

void AgeTable::Log(int fd) const {
  // Room for 16 of the longest numbers.
  std::array<char, 400> line{'['};
  char* const limit = line.data() + line.size() - 1;
  char* end = std::to_chars(line.data() + 1, line.data() + 32, NowNs()).ptr;
  constexpr std::string_view kTags = "ns][gc,ages]";
  end += kTags.copy(end, kTags.size());
  for (const char* word : words_) {
    int64_t bytes = 0;
    std::memcpy(&bytes, word, sizeof(bytes));
    *end = ' ';
    end = std::to_chars(end + 1, limit, bytes).ptr;
  }
  *end = '\n';
  [[maybe_unused]] const ssize_t written = write(fd, line.data(), end + 1 - line.data());
}

}  // namespace jvmtap::agent

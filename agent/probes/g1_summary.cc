#include "agent/probes/g1_summary.h"

#include <unistd.h>

#include <charconv>
#include <cstring>
#include <string>
#include <utility>

#include "agent/trace/clock.h"

namespace jvmtap::agent {

bool G1Summary::Find(const G1Heap& heap, std::string_view perf_data) {
  // An entry's name follows its header, whose last word is the offset of its value.
  constexpr size_t kHeaderBytes = 20;
  for (size_t age = 0; age < counters_.size(); ++age) {
    const std::string name = (age == 0 ? std::string("sun.gc.policy.tenuringThreshold")
                                       : std::string("sun.gc.generation.0.agetable.bytes.") +
                                             (age < 10 ? "0" : "") + std::to_string(age)) +
                             '\0';
    const size_t at = perf_data.find(name, kHeaderBytes);
    if (at == std::string_view::npos) return false;
    uint32_t offset = 0;
    std::memcpy(&offset, &perf_data[at - sizeof(offset)], sizeof(offset));
    if (at - kHeaderBytes + offset + sizeof(int64_t) > perf_data.size()) return false;
    counters_[age] = &perf_data[at - kHeaderBytes + offset];
  }
  heap_ = &heap;
  humongous_regions_ = heap.HumongousRegions();
  return true;
}

// Only a pause frees such regions.
void G1Summary::OnPauseStart() {
  const uint32_t before = std::exchange(humongous_regions_, heap_->HumongousRegions());
  if (humongous_regions_ > before) humongous_taken_ += humongous_regions_ - before;
}

void G1Summary::Log(int fd) {
  const uint64_t humongous = std::exchange(humongous_taken_, 0);
  if (fd < 0) return;
  // Room for 18 of the longest numbers.
  std::array<char, 448> line{'['};
  char* const limit = line.data() + line.size() - 1;
  char* end = std::to_chars(line.data() + 1, line.data() + 32, NowNs()).ptr;
  constexpr std::string_view kTags = "ns][gc,summary] ";
  end += kTags.copy(end, kTags.size());
  end = std::to_chars(end, end + 20, humongous).ptr;
  for (const char* word : counters_) {
    int64_t value = 0;
    std::memcpy(&value, word, sizeof(value));
    *end = ' ';
    end = std::to_chars(end + 1, limit, value).ptr;
  }
  *end = '\n';
  [[maybe_unused]] const ssize_t written = write(fd, line.data(), end + 1 - line.data());
}

}  // namespace jvmtap::agent

#include "agent/probes/g1_summary.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "agent/hotspot/perf_entries.h"
#include "agent/trace/clock.h"

namespace jvmtap::agent {

bool G1Summary::Find(const G1Heap& heap, std::string_view perf_data) {
  constexpr std::string_view kAges = "sun.gc.generation.0.agetable.bytes.";
  for (const PerfEntry& entry : PerfEntries(perf_data)) {
    size_t age = 0;
    if (entry.name.starts_with(kAges))
      std::from_chars(&entry.name[kAges.size()], entry.name.end(), age);
    const bool is_wanted = age != 0 || entry.name == "sun.gc.policy.tenuringThreshold";
    if (is_wanted && age < counters_.size() && entry.value.size() >= sizeof(int64_t))
      counters_[age] = entry.value.data();
  }
  if (std::ranges::count(counters_, nullptr) != 0) return false;
  heap_ = &heap;
  humongous_regions_ = heap.HumongousRegions();
  return true;
}

// Only a pause frees such regions.
void G1Summary::OnPauseStart() {
  const uint32_t before = std::exchange(humongous_regions_, heap_->HumongousRegions());
  if (humongous_regions_ > before) humongous_taken_ += humongous_regions_ - before;
}

void G1Summary::Log(LogStream& stream) {
  const uint64_t humongous = std::exchange(humongous_taken_, 0);
  if (!stream.is_open()) return;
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
  stream.Write({line.data(), end + 1});
}

}  // namespace jvmtap::agent

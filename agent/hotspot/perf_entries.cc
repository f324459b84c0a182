#include "agent/hotspot/perf_entries.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace jvmtap::agent {
namespace {

// Offsets in the region's header.
constexpr size_t kUsed = 8;
constexpr size_t kFirstEntry = 24;
constexpr size_t kEntryCount = 28;

// Offsets in an entry.
constexpr size_t kEntryLength = 0;
constexpr size_t kNameOffset = 4;
constexpr size_t kValueOffset = 16;

constexpr size_t kLargestRegion = 1 << 20;

// 0 if it lies outside.
size_t WordAt(std::string_view bytes, size_t offset) {
  uint32_t word = 0;
  if (offset + sizeof(word) <= bytes.size()) std::memcpy(&word, &bytes[offset], sizeof(word));
  return word;
}

}  // namespace

std::string_view UsedPart(std::string_view region) {
  return region.substr(0, std::min(WordAt(region, kUsed), kLargestRegion));
}

std::vector<PerfEntry> PerfEntries(std::string_view region) {
  std::vector<PerfEntry> entries;
  std::string_view rest = UsedPart(region);
  rest.remove_prefix(std::min(rest.size(), WordAt(region, kFirstEntry)));
  while (true) {
    const std::string_view whole = rest.substr(0, WordAt(rest, kEntryLength));
    const size_t name = WordAt(whole, kNameOffset);
    const size_t value = WordAt(whole, kValueOffset);
    if (name >= value || value > whole.size()) return entries;
    entries.push_back(
        {whole, whole.substr(name, whole.find('\0', name) - name), whole.substr(value)});
    rest.remove_prefix(whole.size());
  }
}

std::string PerfHeader(std::string_view region, size_t count, size_t bytes) {
  std::string header(region.substr(0, kPerfHeaderBytes));
  const auto set = [&](size_t offset, uint32_t word) {
    std::memcpy(&header[offset], &word, sizeof(word));
  };
  set(kUsed, bytes);
  set(kFirstEntry, kPerfHeaderBytes);
  set(kEntryCount, count);
  return header;
}

}  // namespace jvmtap::agent

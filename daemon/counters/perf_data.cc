#include "daemon/counters/perf_data.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {
namespace {

constexpr std::string_view kMagic = "\xca\xfe\xc0\xc0";

// Offsets in the region's header.
constexpr size_t kByteOrder = 4;
constexpr size_t kMajorVersion = 5;
constexpr size_t kMinorVersion = 6;
constexpr size_t kUsed = 8;
constexpr size_t kOverflow = 12;
constexpr size_t kTimestamp = 16;
constexpr size_t kFirstEntry = 24;
constexpr size_t kEntryCount = 28;
constexpr size_t kHeaderBytes = 32;

// Offsets in an entry.
constexpr size_t kEntryLength = 0;
constexpr size_t kNameOffset = 4;
constexpr size_t kVectorLength = 8;
constexpr size_t kType = 12;
constexpr size_t kUnit = 14;
constexpr size_t kVariability = 15;
constexpr size_t kDataOffset = 16;
constexpr size_t kEntryHeaderBytes = 20;

// The caller has checked the bounds.
template <typename T>
T Read(std::string_view bytes, size_t offset, std::endian order) {
  std::array<char, sizeof(T)> raw{};
  std::memcpy(raw.data(), &bytes[offset], raw.size());
  if (order != std::endian::native) std::ranges::reverse(raw);
  return std::bit_cast<T>(raw);
}

std::string UpToNul(std::string_view bytes) {
  return std::string(bytes.substr(0, bytes.find('\0')));
}

std::endian OrderOf(std::string_view region) {
  return region[kByteOrder] == 0 ? std::endian::big : std::endian::little;
}

// Removes one entry from the front of `rest`, which is the end of `region`.
std::optional<PerfCounter> TakeEntry(std::string_view region, std::string_view& rest) {
  const std::endian order = OrderOf(region);
  if (rest.size() < kEntryHeaderBytes) return std::nullopt;
  const size_t length = Read<uint32_t>(rest, kEntryLength, order);
  const size_t name = Read<uint32_t>(rest, kNameOffset, order);
  const size_t items = Read<uint32_t>(rest, kVectorLength, order);
  const size_t data = Read<uint32_t>(rest, kDataOffset, order);
  const bool is_number = rest[kType] == 'J' && items == 0;
  if ((!is_number && rest[kType] != 'B') || length > rest.size() || name < kEntryHeaderBytes ||
      name >= data || data + (is_number ? sizeof(int64_t) : items) > length) {
    return std::nullopt;
  }
  PerfCounter counter{UpToNul(rest.substr(name, data - name)), {}};
  if (is_number) {
    counter.value = Read<int64_t>(rest, data, order);
    counter.offset = region.size() - rest.size() + data;
  } else {
    counter.value = UpToNul(rest.substr(data, items));
  }
  // The API's numbers for these are HotSpot's.
  counter.unit = static_cast<v1::CounterUnit>(
      rest[kUnit] > 0 && rest[kUnit] <= v1::COUNTER_UNIT_HERTZ ? rest[kUnit] : 0);
  counter.variability = static_cast<v1::Variability>(
      v1::Variability_IsValid(rest[kVariability]) ? rest[kVariability] : 0);
  rest.remove_prefix(length);
  return counter;
}

template <typename T>
const T* ValueOf(const std::vector<PerfCounter>& counters, std::string_view name) {
  const auto found = std::ranges::find(counters, name, &PerfCounter::name);
  return found != counters.end() ? std::get_if<T>(&found->value) : nullptr;
}

}  // namespace

std::optional<int64_t> NumberOf(const std::vector<PerfCounter>& counters, std::string_view name) {
  const auto* number = ValueOf<int64_t>(counters, name);
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

std::string TextOf(const std::vector<PerfCounter>& counters, std::string_view name) {
  const auto* text = ValueOf<std::string>(counters, name);
  return text != nullptr ? *text : "";
}

std::string CollectorOf(const std::vector<PerfCounter>& counters) {
  constexpr std::pair<const char*, const char*> kPrefixes[] = {
      {"G1", "G1"},   {"PS", "Parallel"},          {"Parallel", "Parallel"},
      {"CMS", "CMS"}, {"MSC", "Serial"},           {"Serial", "Serial"},
      {"Z", "ZGC"},   {"Shenandoah", "Shenandoah"}};
  for (const char* collector : {"sun.gc.collector.1.name", "sun.gc.collector.2.name"}) {
    for (const auto& [prefix, name] : kPrefixes) {
      if (TextOf(counters, collector).starts_with(prefix)) return name;
    }
  }
  // On JDK 11, ZGC names no collector, and has one generation.
  return TextOf(counters, "sun.gc.generation.1.space.0.name") == "space" &&
                 TextOf(counters, "sun.gc.generation.0.name").empty()
             ? "ZGC"
             : "";
}

absl::StatusOr<std::vector<PerfCounter>> ParsePerfData(std::string_view region, size_t capacity) {
  if (region.size() < kHeaderBytes || !region.starts_with(kMagic)) {
    return absl::DataLossError("the perf data has no valid header");
  }
  if (region[kMajorVersion] != 2) {
    return absl::DataLossError(
        absl::StrCat("the perf data is of version ", int{region[kMajorVersion]}, ", not 2"));
  }
  const std::endian order = OrderOf(region);
  const auto count = Read<uint32_t>(region, kEntryCount, order);
  std::string_view rest =
      region.substr(std::min<size_t>(region.size(), Read<uint32_t>(region, kFirstEntry, order)));
  std::vector<PerfCounter> counters;
  while (counters.size() < count) {
    std::optional<PerfCounter> counter = TakeEntry(region, rest);
    if (!counter) {
      // The JVM counts an entry before it has written it.
      if (counters.size() + 1 == count) break;
      return absl::DataLossError(absl::StrCat("the perf data is cut off or damaged at entry ",
                                              counters.size() + 1, " of ", count));
    }
    counters.push_back(*std::move(counter));
  }
  const auto add = [&](const char* name, int64_t value) {
    counters.push_back({absl::StrCat("sun.perfdata.", name), value});
  };
  add("majorVersion", region[kMajorVersion]);
  add("minorVersion", region[kMinorVersion]);
  add("overflow", Read<int32_t>(region, kOverflow, order));
  add("size", static_cast<int64_t>(capacity));
  add("timestamp", Read<int64_t>(region, kTimestamp, order));
  counters.back().offset = kTimestamp;
  add("used", Read<int32_t>(region, kUsed, order));
  return counters;
}

bool RefreshNumbers(std::string_view region, std::string& parsed,
                    std::vector<PerfCounter>& counters) {
  if (region.size() != parsed.size()) return false;
  for (PerfCounter& counter : counters) {
    if (counter.offset == 0 || counter.variability == v1::VARIABILITY_CONSTANT) continue;
    std::memcpy(&parsed[counter.offset], &region[counter.offset], sizeof(int64_t));
    counter.value = Read<int64_t>(region, counter.offset, OrderOf(region));
  }
  return region == parsed;
}

}  // namespace jvmtap::daemon

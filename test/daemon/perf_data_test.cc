#include "daemon/counters/perf_data.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace jvmtap::daemon {
namespace {

constexpr size_t kHeaderCounters = 6;

// A region with the number "n" and the strings "s" and "t".
std::string Region(bool little_endian) {
  const auto number = [&](uint64_t value, size_t size) {
    std::string bytes(reinterpret_cast<const char*>(&value), size);
    if (!little_endian) std::ranges::reverse(bytes);
    return bytes;
  };
  const auto entry = [&](char name, char type, uint32_t items, const std::string& data) {
    return number(32, 4) + number(20, 4) + number(items, 4) + type + std::string(3, '\1') +
           number(24, 4) + name + std::string(3, '\0') + data;
  };
  const std::string text("hi\0junk!", 8);
  return std::string("\xca\xfe\xc0\xc0") + static_cast<char>(little_endian) + '\2' +
         std::string(18, '\0') + number(32, 4) + number(3, 4) + entry('n', 'J', 0, number(-2, 8)) +
         entry('s', 'B', 8, text) + entry('t', 'B', 8, text);
}

TEST(PerfData, IsReadInEitherByteOrder) {
  for (const bool little_endian : {true, false}) {
    const auto counters = ParsePerfData(Region(little_endian), 4096);
    ASSERT_TRUE(counters.ok()) << counters.status();
    ASSERT_EQ(counters->size(), 3 + kHeaderCounters);
    EXPECT_EQ(counters->at(0).name, "n");
    EXPECT_EQ(std::get<int64_t>(counters->at(0).value), -2);
    EXPECT_EQ(std::get<std::string>(counters->at(1).value), "hi");
  }
}

TEST(PerfData, ThatIsCutOffLosesAtMostTheEntryBeingWritten) {
  const std::string region = Region(true);
  for (size_t size = 0; size < region.size(); ++size) {
    const auto counters = ParsePerfData(region.substr(0, size), 4096);
    EXPECT_EQ(counters.ok() ? counters->size() : 0, size < 96 ? 0 : 2 + kHeaderCounters) << size;
  }
}

TEST(PerfData, ThatIsDamagedNamesTheEntry) {
  std::string region = Region(true);
  region[32 + 16] = '\x7f';
  EXPECT_THAT(ParsePerfData(region, 4096).status().ToString(), testing::HasSubstr("entry 1 of 3"));
}

}  // namespace
}  // namespace jvmtap::daemon

#include "proto/units.h"

#include <cmath>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace jvmtap::units {
namespace {

struct Scale {
  double size;
  const char* name;
};

// `units` ascend. The first is shown without a fraction.
std::string Scaled(int64_t amount, std::span<const Scale> units) {
  const double size = std::abs(static_cast<double>(amount));
  size_t unit = 0;
  while (unit + 1 < units.size() && size >= units[unit + 1].size * 0.9995) ++unit;
  const double scaled = size / units[unit].size;
  const int decimals = unit == 0 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  return absl::StrFormat("%s%.*f %s", amount < 0 ? "-" : "", decimals, scaled, units[unit].name);
}

}  // namespace

std::string Duration(int64_t ns) {
  constexpr Scale kUnits[] = {{1, "ns"},     {1e3, "us"},   {1e6, "ms"},   {1e9, "s"},
                              {60e9, "min"}, {3600e9, "h"}, {86400e9, "d"}};
  return Scaled(ns, kUnits);
}

std::string Bytes(int64_t bytes) {
  constexpr Scale kUnits[] = {
      {1, "B"}, {0x1p10, "KB"}, {0x1p20, "MB"}, {0x1p30, "GB"}, {0x1p40, "TB"}};
  return Scaled(bytes, kUnits);
}

std::string Percent(double fraction) {
  return absl::StrFormat("%.*f%%", fraction < 0.0995 ? 1 : 0, fraction * 100);
}

std::string Count(int64_t count) {
  std::string digits = std::to_string(count);
  for (ptrdiff_t at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string FrameText(const v1::Frame& frame) {
  return absl::StrCat(frame.class_name(), ".", frame.method(),
                      frame.line() != 0 ? absl::StrCat(":", frame.line()) : "");
}

const char* LimitName(v1::MemoryLimit limit) {
  switch (limit) {
    case v1::MEMORY_LIMIT_CONTAINER:
      return "the container's limit";
    case v1::MEMORY_LIMIT_JAVA_HEAP:
      return "the largest heap";
    case v1::MEMORY_LIMIT_METASPACE:
      return "MaxMetaspaceSize";
    case v1::MEMORY_LIMIT_DIRECT_BUFFERS:
      return "MaxDirectMemorySize";
    default:
      return "a limit";
  }
}

}  // namespace jvmtap::units

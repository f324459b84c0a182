#include "daemon/memory/memory_uses.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace jvmtap::daemon {

std::string NameOfUse(v1::MemoryUse use) {
  constexpr std::array<const char*, v1::MemoryUse_ARRAYSIZE> kNames = {
      "",
      "Java heap",
      "metaspace",
      "code",
      "thread stacks",
      "GC structures",
      "direct buffers",
      "other JVM memory",
      "malloc by native libraries",
      "malloc by the JVM and libraries",
      "malloc freed but retained",
      "mapped files",
      "remainder"};
  return kNames.at(use);
}

std::string CounterOfUse(v1::MemoryUse use) {
  return "memory." +
         absl::AsciiStrToLower(absl::StripPrefix(v1::MemoryUse_Name(use), "MEMORY_USE_")) +
         "_bytes";
}

std::string CountersOfCategory(const std::string& category) {
  std::string name = absl::AsciiStrToLower(category);
  std::ranges::replace_if(name, [](char byte) { return !absl::ascii_isalnum(byte); }, '_');
  return "nmt." + name + ".";
}

}  // namespace jvmtap::daemon

#include "agent/hotspot/survivors.h"

#include <algorithm>

#include "agent/hotspot/perf_entries.h"

namespace jvmtap::agent {

Survivors::Survivors(const VmStructs& structs) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"sun.gc.generation.0.space.1.capacity", "sun.gc.generation.0.space.2.capacity",
       "sun.gc.generation.0.space.1.used", "sun.gc.generation.0.space.2.used"});
  const std::string_view region(Peek<const char*>(structs.Require({"PerfMemory"}, "_start")),
                                Peek<const char*>(structs.Require({"PerfMemory"}, "_end")));
  for (const PerfEntry& entry : PerfEntries(region)) {
    const auto* name = std::ranges::find(kNames, entry.name);
    if (name != kNames.end() && entry.value.size() >= sizeof(int64_t))
      counters_[name - kNames.begin()] = reinterpret_cast<uintptr_t>(entry.value.data());
  }
}

int64_t Survivors::UnusedBytes() const {
  if (std::ranges::count(counters_, 0) != 0) return 0;
  const auto bytes = [&](size_t index) { return Peek<int64_t>(counters_[index]); };
  // G1 has these counters too, and leaves the first space empty.
  return std::max<int64_t>(0, std::min(bytes(0), bytes(1)) - bytes(2) - bytes(3));
}

}  // namespace jvmtap::agent

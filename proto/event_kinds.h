// The kinds of event that can be turned on and off. Their numbers are part of the protocol on
// agent.sock, so new ones go at the end.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace jvmtap {

enum class Kind : uint8_t {
  kMonitorWait,
  kLockWait,
  kOtherWait,
  kLockOwner,
  kGcPause,
  kGcDetail,
  kNativeMemory,
  kNativeAllocation,
  kHeapAllocation,
  kThreadStart,
  kThreadEnd,
  kClassLoad,
  kClassUnload,
  kCompilation,
  kResourceExhausted,
  kFieldRead,
  kFieldWrite,
  kMethodCall,
};

inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"monitor-wait", "lock-wait", "other-wait", "lock-owner", "gc-pause", "gc-detail",
     "native-memory", "native-allocation", "heap-allocation", "thread-start", "thread-end",
     "class-load", "class-unload", "compilation", "resource-exhausted", "field-read", "field-write",
     "method-call"});
inline constexpr size_t kKindCount = kKindNames.size();

// A set, with bit n for kind n.
using Kinds = uint32_t;

template <typename... More>
constexpr Kinds Only(Kind kind, More... more) {
  return ((Kinds{1} << static_cast<int>(kind)) | ... | Only(more));
}
constexpr bool Has(Kinds kinds, Kind kind) { return (kinds & Only(kind)) != 0; }
constexpr size_t IndexOf(Kind kind) { return static_cast<size_t>(kind); }

inline constexpr Kinds kAllKinds = (Kinds{1} << kKindCount) - 1;
inline constexpr Kinds kWaitKinds = Only(Kind::kMonitorWait, Kind::kLockWait, Kind::kOtherWait);
// These need a field or method, and so have no default.
inline constexpr Kinds kWatchKinds = Only(Kind::kFieldRead, Kind::kFieldWrite, Kind::kMethodCall);
inline constexpr Kinds kPerThreadKinds =
    kWaitKinds | kWatchKinds | Only(Kind::kThreadEnd, Kind::kClassLoad);
inline constexpr Kinds kTimedKinds = kWaitKinds | Only(Kind::kGcPause, Kind::kMethodCall);
// These feed the daemon's histories, and are kept for a daemon that is yet to come. They are on
// unless someone says otherwise.
inline constexpr Kinds kStandardKinds =
    kWaitKinds | Only(Kind::kLockOwner, Kind::kGcPause, Kind::kNativeMemory);

inline constexpr size_t kMaxSubscriptions = 32;
inline constexpr size_t kMaxThreadPatternBytes = 127;

// Some kinds turned on and some off, the rest being left as they are.
struct KindChanges {
  constexpr Kinds AppliedTo(Kinds kinds) const { return (kinds | on) & ~off; }
  constexpr void Set(Kinds kinds, bool turned_on) {
    on = turned_on ? on | kinds : on & ~kinds;
    off = turned_on ? off & ~kinds : off | kinds;
  }
  constexpr Kinds named() const { return on | off; }
  bool operator==(const KindChanges&) const = default;

  Kinds on = 0;
  Kinds off = 0;
};

template <typename Visit>
void ForEachKind(Kinds kinds, Visit visit) {
  for (size_t i = 0; i < kKindCount; ++i) {
    if (Has(kinds, static_cast<Kind>(i))) visit(static_cast<Kind>(i));
  }
}

inline std::string NameOf(Kind kind) { return std::string(kKindNames[IndexOf(kind)]); }

// With commas between.
inline std::string NamesOf(Kinds kinds) {
  std::string names;
  ForEachKind(kinds, [&](Kind kind) { names += (names.empty() ? "" : ", ") + NameOf(kind); });
  return names;
}

inline std::optional<Kind> KindNamed(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  return static_cast<Kind>(found - kKindNames.begin());
}

}  // namespace jvmtap

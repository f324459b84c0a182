// A wait, with the agent's ids replaced by what they stand for. All text is valid UTF-8, and times
// are on the JVM's monotonic clock.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "daemon/contention/interned.h"

namespace jvmtap::daemon {

#define JVMTAP_KEYED_BY(Type, ...)                               \
  std::strong_ordering operator<=>(const Type&) const = default; \
  template <typename H>                                          \
  friend H AbslHashValue(H state, const Type& self) {            \
    return H::combine(std::move(state), __VA_ARGS__);            \
  }

struct Method {
  Interned<std::string> class_name;
  Interned<std::string> name;
  JVMTAP_KEYED_BY(Method, self.class_name, self.name)
};

struct Frame {
  Interned<Method> method;
  uint32_t line = 0;
  JVMTAP_KEYED_BY(Frame, self.method, self.line)
};

struct Stack {
  // Innermost first.
  std::vector<Interned<Frame>> frames;
  bool truncated = false;
  JVMTAP_KEYED_BY(Stack, self.frames, self.truncated)
};

enum class WaitKind : uint8_t { kMonitor, kLock, kOther };

struct LockClass {
  std::string name;
  WaitKind kind = WaitKind::kMonitor;
  JVMTAP_KEYED_BY(LockClass, self.name, self.kind)
};

enum class ThreadKind : uint8_t { kPlatform, kVirtual, kPinned };

struct ThreadName {
  // Makes the pool's name too.
  static Interned<ThreadName> Of(std::string text, ThreadKind kind);

  std::string text;
  ThreadKind kind = ThreadKind::kPlatform;
  // The name with its numbers folded; null if that is this one.
  Interned<ThreadName> pool;
  JVMTAP_KEYED_BY(ThreadName, self.text, self.kind)
};

inline const Interned<ThreadName>& PoolOf(const Interned<ThreadName>& name) {
  return name && name->pool ? name->pool : name;
}

// A thread, and what it was doing.
struct Party {
  int64_t thread = 0;
  Interned<ThreadName> name;
  Interned<Stack> stack;
  JVMTAP_KEYED_BY(Party, self.thread, self.name, self.stack)
};

// How much of a key is left. A full table folds its smallest entries to the next level, which keeps
// the totals of the remaining fields right.
enum class Detail : uint8_t { kFull, kNoThreads, kNoLockIds, kNoStacks, kNothing };

// What a sample found. Exact tallies have kNotSampled.
enum class Holding : uint8_t {
  kNotSampled,
  kOwned,
  kReleased,
  kHandOver,
  kUnattributed,
  // Unattributed until the release is reported.
  kShared,
};

// What waits are summed by.
struct WaitKey {
  Interned<LockClass> lock_class;
  uint32_t lock_hash = 0;
  Detail detail = Detail::kFull;
  Holding holding = Holding::kNotSampled;
  Party waiter;
  Party owner;
  std::strong_ordering operator<=>(const WaitKey&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const WaitKey& key) {
    state = H::combine(std::move(state), key.lock_class, key.lock_hash, key.waiter);
    return key.holding == Holding::kNotSampled
               ? std::move(state)
               : H::combine(std::move(state), key.holding, key.owner);
  }
};

struct Wait {
  int64_t duration_ns() const { return end_ns - start_ns; }

  WaitKey key;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

// One look at one lock.
struct OwnerSample {
  int64_t time_ns = 0;
  // With no waiter.
  WaitKey key;
  // Each ends at time_ns, so far.
  std::vector<Wait> waits;
  int64_t weight_ns = 0;
  std::vector<Party> reentries;
  int64_t reentry_weight_ns = 0;
};

}  // namespace jvmtap::daemon

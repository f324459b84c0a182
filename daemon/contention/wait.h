// A wait, with the agent's ids replaced by what they stand for. All text is valid UTF-8, and times
// are on the JVM's monotonic clock.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "daemon/contention/interned.h"

namespace jvmtap::daemon {

#define JVMTAP_KEYED_BY(Type, ...)                    \
  bool operator==(const Type&) const = default;       \
  template <typename H>                               \
  friend H AbslHashValue(H state, const Type& self) { \
    return H::combine(std::move(state), __VA_ARGS__); \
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

enum class WaitKind : uint8_t { kMonitor, kLock };

struct LockClass {
  std::string name;
  WaitKind kind = WaitKind::kMonitor;
  JVMTAP_KEYED_BY(LockClass, self.name, self.kind)
};

struct ThreadName {
  std::string text;
  bool is_virtual = false;
  JVMTAP_KEYED_BY(ThreadName, self.text, self.is_virtual)
};

// A thread, and what it was doing.
struct Party {
  int64_t thread = 0;
  Interned<ThreadName> name;
  Interned<Stack> stack;
  JVMTAP_KEYED_BY(Party, self.thread, self.name, self.stack)
};

// How much of a key is left. A full table folds its smallest entries to the next level, which keeps
// the totals of the remaining fields right.
enum class Detail : uint8_t { kFull, kNoIdentities, kNoStacks, kNothing };

// What waits are summed by.
struct WaitKey {
  Interned<LockClass> lock_class;
  uint32_t lock_hash = 0;
  Detail detail = Detail::kFull;
  Party waiter;
  JVMTAP_KEYED_BY(WaitKey, self.lock_class, self.lock_hash, self.detail, self.waiter)
};

struct Wait {
  int64_t duration_ns() const { return end_ns - start_ns; }

  WaitKey key;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

}  // namespace jvmtap::daemon

// Holds the daemon's resident memory under --max-memory by giving up what it remembers. Not
// thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace jvmtap::daemon {

class MemoryLimit {
 public:
  // `limit_bytes` is 0 for none. `release` frees something, or returns false if nothing is left.
  MemoryLimit(int64_t limit_bytes, std::function<bool()> release);

  // To be called every second or so. Returns the resident bytes afterwards.
  int64_t Enforce();
  // Why no more JVMs should be taken on; empty while there is room.
  const std::string& fault() const { return fault_; }

 private:
  const int64_t limit_bytes_;
  const std::function<bool()> release_;
  std::string fault_;
  int64_t trimmed_bytes_ = 0;
  bool releasing_ = false;
};

}  // namespace jvmtap::daemon

// An output for the JVM's unified log that ends in memory. HotSpot flushes each line, which for any
// real file is a system call within the pause, and for a pipe a wait for the reader. So it is
// handed a stream of the agent's own when it opens a certain name. The library has one.
#pragma once

#include <array>
#include <atomic>
#include <cstdio>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "agent/trace/pages.h"

namespace jvmtap::agent {

class LogStream {
 public:
  static constexpr size_t kCapacity = 768 << 10;

  struct Taken {
    std::string_view text;
    // Some text before it was lost.
    bool gap;
  };

  // No real file can have it, and it differs for another copy of the library.
  const std::string& name() const { return name_; }
  // Runs `work`, during which the JVM can open the name. Returns false if it cannot be made to.
  bool Offer(const std::function<void()>& work);
  bool is_open() const { return is_open_; }

  // For any thread. It does not allocate, and rather than wait long it leaves a gap.
  void Write(std::string_view text);
  // What has been written since the last call, valid until the next. For one thread at a time.
  Taken Take();

 private:
  template <size_t kOpener>
  static FILE* Open(const char* name, const char* mode);

  const std::string name_ = "/dev/null/jvmtap-" + std::to_string(reinterpret_cast<uintptr_t>(this));
  std::atomic<bool> is_open_{false};
  std::atomic<bool> gap_{false};
  std::timed_mutex mutex_;
  size_t size_ = 0;
  // One is written while the other is read.
  size_t written_half_ = 0;
  Pages<std::array<char, kCapacity>> halves_{2};
};

}  // namespace jvmtap::agent

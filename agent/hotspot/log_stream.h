// An output for the JVM's unified log that ends in memory. HotSpot flushes each line, which for any
// real file is a system call within the pause, and for a pipe a wait for the reader. So it is
// handed a stream of the agent's own when it opens kName. There is one per process.
#pragma once

#include <array>
#include <atomic>
#include <cstdio>
#include <functional>
#include <mutex>
#include <string_view>

#include "agent/trace/pages.h"

namespace jvmtap::agent {

class LogStream {
 public:
  // No real file can have this name.
  static constexpr char kName[] = "/dev/null/jvmtap";
  static constexpr size_t kCapacity = 768 << 10;

  struct Taken {
    std::string_view text;
    // Some text before it was lost.
    bool gap;
  };

  // The JVM can open kName while `work` runs.
  void Offer(const std::function<void()>& work);
  bool is_open() const { return is_open_; }

  // For any thread. It does not allocate, and waits for no more than another thread's memcpy.
  void Write(std::string_view text);
  // What has been written since the last call, valid until the next. For one thread at a time.
  Taken Take();

 private:
  static FILE* Open(const char* name, const char* mode);

  std::atomic<bool> is_open_{false};
  std::mutex mutex_;
  size_t size_ = 0;
  bool gap_ = false;
  // One is written while the other is read.
  size_t written_half_ = 0;
  Pages<std::array<char, kCapacity>> halves_{2};
};

}  // namespace jvmtap::agent

// Counters for an open set of keys, of which only the recently busiest have series of their own,
// while the rest goes to "other". Each increase is added to exactly one counter and stays there, so
// no series goes backwards and rates add up, however the set changes. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace jvmtap::daemon {

class TopCounters {
 public:
  struct Amount {
    void operator+=(const Amount& more) {
      ns += more.ns;
      count += more.count;
    }

    int64_t ns = 0;
    int64_t count = 0;
  };
  // By key.
  using Amounts = std::map<std::string, Amount>;

  explicit TopCounters(std::string other_key) : other_key_(std::move(other_key)) {}

  // Adds what happened since the last call; `rest` belongs to no key. Afterwards at most `limit`
  // keys are shown.
  void Add(const Amounts& increases, Amount rest, size_t limit, int64_t now_ns);

  // Always with the other key.
  std::vector<std::pair<std::string, Amount>> Shown() const;

 private:
  struct Entry {
    Amount total;
    // The time added lately, which halves every few minutes.
    double heat = 0;
    bool shown = false;
    int64_t last_shown_ns = 0;
  };

  // A key that was shown is remembered, so that it can go on from where it stopped.
  std::map<std::string, Entry> entries_;
  const std::string other_key_;
  Amount other_;
  int64_t last_ns_ = 0;
};

}  // namespace jvmtap::daemon

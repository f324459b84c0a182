// Allows a burst of something, and after that one in each interval. Not thread-safe.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace jvmtap {

class Pace {
 public:
  using Clock = std::chrono::steady_clock;

  constexpr Pace(int64_t burst, Clock::duration interval) : burst_(burst), interval_(interval) {}

  // Takes some turns, and returns how long to wait for the first of them.
  Clock::duration Take(Clock::time_point now, int64_t turns = 1) {
    const Clock::duration wait = WaitAt(now);
    paid_until_ = std::max(paid_until_, now) + turns * interval_;
    return wait;
  }

  // For a log that peers must not be able to fill. Empty if the line is to be left out; otherwise
  // what to add to it about those that were.
  std::optional<std::string> TakeLine() {
    const Clock::time_point now = Clock::now();
    if (WaitAt(now) > Clock::duration::zero()) {
      ++left_out_;
      return std::nullopt;
    }
    Take(now);
    if (left_out_ == 0) return "";
    return " (" + std::to_string(std::exchange(left_out_, 0)) + " such lines were left out)";
  }

 private:
  Clock::duration WaitAt(Clock::time_point now) const {
    return std::max(Clock::duration::zero(), paid_until_ - now - (burst_ - 1) * interval_);
  }

  int64_t burst_;
  Clock::duration interval_;
  Clock::time_point paid_until_;
  int64_t left_out_ = 0;
};

}  // namespace jvmtap

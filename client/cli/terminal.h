// The whole terminal, for as long as this lives. It uses only what every terminal emulator
// understands, because a container's image has no terminfo.
#pragma once

#include <termios.h>

#include <csignal>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace jvmtap::cli {

class Terminal {
 public:
  // Keeps the signals that ReadKeys handles from this thread, and from those that it starts.
  static sigset_t BlockSignals();

  // Standard input and output must be a terminal.
  Terminal();
  Terminal(const Terminal&) = delete;
  ~Terminal();

  size_t Height() const;
  // The lines must be printable. The one at `marked` is shown in reverse.
  void Draw(const std::vector<std::string>& lines, size_t marked) const;
  // What was typed, with arrows as 'k' and 'j', pages as 'b' and ' ', and any way of leaving as
  // 'q'. Empty after the time, or when the size has changed.
  std::string ReadKeys(absl::Duration time) const;

 private:
  termios before_{};
  int signals_ = -1;
};

}  // namespace jvmtap::cli

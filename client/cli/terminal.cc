#include "client/cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace jvmtap::cli {
namespace {

void Emit(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

sigset_t Terminal::BlockSignals() {
  sigset_t handled;
  sigemptyset(&handled);
  for (const int signal : {SIGTERM, SIGHUP, SIGINT, SIGWINCH}) sigaddset(&handled, signal);
  pthread_sigmask(SIG_BLOCK, &handled, nullptr);
  return handled;
}

Terminal::Terminal() {
  const sigset_t handled = BlockSignals();
  signals_ = signalfd(-1, &handled, SFD_CLOEXEC);
  tcgetattr(STDIN_FILENO, &before_);
  termios raw = before_;
  cfmakeraw(&raw);
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  // The second screen, without a cursor, and with long lines cut.
  Emit("\x1b[?1049h\x1b[?25l\x1b[?7l");
}

Terminal::~Terminal() {
  Emit("\x1b[?7h\x1b[?25h\x1b[?1049l");
  tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  close(signals_);
}

size_t Terminal::Height() const {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_row > 4 ? size.ws_row : 24;
}

void Terminal::Draw(const std::vector<std::string>& lines, size_t marked) const {
  std::string screen;
  for (size_t i = 0; i < Height(); ++i)
    absl::StrAppend(&screen, "\x1b[", i + 1, ";1H\x1b[2K", i == marked ? "\x1b[7m" : "",
                    i < lines.size() ? lines[i] : "", "\x1b[0m");
  Emit(screen);
}

std::string Terminal::ReadKeys(absl::Duration time) const {
  std::array<pollfd, 2> sources{{{STDIN_FILENO, POLLIN, 0}, {signals_, POLLIN, 0}}};
  if (poll(sources.data(), sources.size(),
           static_cast<int>(std::max<int64_t>(0, absl::ToInt64Milliseconds(time)))) <= 0)
    return "";
  if (signalfd_siginfo signal{};
      sources[1].revents != 0 && read(signals_, &signal, sizeof(signal)) > 0)
    return signal.ssi_signo == SIGWINCH ? "" : "q";
  std::string typed(64, '\0');
  const ssize_t count = read(STDIN_FILENO, typed.data(), typed.size());
  if (count <= 0) return "q";
  typed.resize(count);
  return absl::StrReplaceAll(typed, {{"\x1b[A", "k"},
                                     {"\x1bOA", "k"},
                                     {"\x1b[B", "j"},
                                     {"\x1bOB", "j"},
                                     {"\x1b[5~", "b"},
                                     {"\x1b[6~", " "},
                                     {"\x1b[C", "\r"},
                                     {"\x1b[D", "\x1b"},
                                     {"\x03", "q"},
                                     {"\x04", "q"}});
}

}  // namespace jvmtap::cli

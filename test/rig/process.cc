#include "test/rig/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"

namespace jvmtap::rig {
namespace {

std::vector<char*> Pointers(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  return pointers;
}

}  // namespace

void Eventually(const std::string& what, const std::function<bool()>& condition) {
  const absl::Time start = absl::Now();
  while (!condition()) {
    const absl::Duration waited = absl::Now() - start;
    if (waited > kPatience) throw std::runtime_error("gave up waiting for " + what);
    absl::SleepFor(std::clamp(waited / 10, absl::Milliseconds(1), absl::Milliseconds(50)));
  }
}

std::string ReadFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

ScratchDirectory::ScratchDirectory() {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Process::Process(Words argv, Words environment) : name_(absl::StrJoin(argv, " ")) {
  std::signal(SIGPIPE, SIG_IGN);
  std::vector<char*> arguments = Pointers(argv);
  arguments.push_back(nullptr);
  std::vector<char*> variables = Pointers(environment);
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  variables.push_back(nullptr);
  const std::string out = dir_.path() + "/out";
  const std::string err = dir_.path() + "/err";
  int input[2];
  pid_ = pipe2(input, O_CLOEXEC) == 0 ? fork() : -1;
  if (pid_ < 0) throw std::runtime_error("cannot start " + name_);
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGPIPE, SIG_DFL);
    dup2(input[0], STDIN_FILENO);
    dup2(open(out.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDOUT_FILENO);
    dup2(open(err.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
    execvpe(arguments[0], arguments.data(), variables.data());
    _exit(127);
  }
  close(input[0]);
  input_ = input[1];
}

Process::~Process() {
  if (input_ >= 0) close(input_);
  if (Ended()) return;
  Signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::Ended() {
  int status = 0;
  if (exit_status_ < 0 && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_status_ >= 0;
}

void Process::Say(const std::string& line) const { dprintf(input_, "%s\n", line.c_str()); }

void Process::Signal(int signal) const {
  if (exit_status_ < 0) kill(pid_, signal);
}

std::string Process::Await(const std::string& key) {
  std::string value;
  Eventually("'" + key + "' from " + name_, [&] {
    const bool ended = Ended();
    const std::string text = "\n" + out();
    const size_t start = text.find("\n" + key + " ", read_up_to_);
    const size_t end = start == std::string::npos ? start : text.find('\n', start + 1);
    if (end == std::string::npos) {
      if (ended) throw std::runtime_error(name_ + " ended before '" + key + "':" + text + err());
      return false;
    }
    value = text.substr(start + key.size() + 2, end - start - key.size() - 2);
    read_up_to_ = end;
    return true;
  });
  return value;
}

int Process::Finish() {
  if (input_ >= 0) close(std::exchange(input_, -1));
  Eventually("the end of " + name_, [&] { return Ended(); });
  return exit_status_;
}

Outcome RunToEnd(Words argv, Words environment) {
  Process process(std::move(argv), std::move(environment));
  const int exit_status = process.Finish();
  return {exit_status, process.out(), process.err()};
}

std::string OutputOf(Words argv) {
  const std::string name = absl::StrJoin(argv, " ");
  const Outcome outcome = RunToEnd(std::move(argv));
  if (outcome.exit_status != 0)
    throw std::runtime_error(name + " failed:\n" + outcome.out + outcome.err);
  return outcome.out;
}

}  // namespace jvmtap::rig

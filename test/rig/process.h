// A child process of a test or benchmark. Calls throw std::runtime_error, with the child's output,
// when what they wait for does not happen.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace jvmtap::rig {

using Words = std::vector<std::string>;

// Generous, because it matters only when something is wrong.
inline constexpr absl::Duration kPatience = absl::Seconds(60);

// Polls until `condition` holds, and throws if it never does.
void Eventually(const std::string& what, const std::function<bool()>& condition);

std::string ReadFile(const std::string& path);

// A directory with a short path, which is removed at the end.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }

 private:
  std::string path_ = "/tmp/jvmtap-test-XXXXXX";
};

class Process {
 public:
  // `environment` has NAME=VALUE entries to add.
  explicit Process(Words argv, Words environment = {});
  Process(const Process&) = delete;
  // Kills it if it still runs.
  ~Process();

  pid_t pid() const { return pid_; }
  std::string out() const { return ReadFile(dir_.path() + "/out"); }
  std::string err() const { return ReadFile(dir_.path() + "/err"); }

  void Say(const std::string& line) const;
  // The rest of the next line of output that starts with `key` and a space.
  std::string Await(const std::string& key);
  int64_t AwaitNumber(const std::string& key) { return std::stoll(Await(key)); }
  void Signal(int signal) const;
  // Closes its input and waits. A death by signal gives 128 plus the signal's number.
  int Finish();

 private:
  bool Ended();

  ScratchDirectory dir_;
  std::string name_;
  pid_t pid_ = 0;
  int input_ = -1;
  int exit_status_ = -1;
  size_t read_up_to_ = 0;
};

struct Outcome {
  int exit_status;
  std::string out;
  std::string err;
};
Outcome RunToEnd(Words argv, Words environment = {});
// The output of a program that must succeed.
std::string OutputOf(Words argv);

}  // namespace jvmtap::rig

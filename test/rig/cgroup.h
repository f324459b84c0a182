// A real cgroup below the test's own, for one JVM. It needs cgroup v1 and the right to make one.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "test/rig/process.h"

namespace jvmtap::rig {

class Cgroup {
 public:
  // Such as "memory", "memory.limit_in_bytes" and a number.
  Cgroup(const std::string& controller, const std::string& file, int64_t limit) {
    const std::string own = ReadFile("/proc/self/cgroup");
    const size_t line =
        std::min(own.find(":" + controller + ":"), own.find(":" + controller + ","));
    if (line == std::string::npos) return;
    const size_t start = own.find('/', line);
    std::string path = "/sys/fs/cgroup/" + controller +
                       own.substr(start, own.find('\n', start) - start) + "/jvmtap-test-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) return;
    path_ = path;
    // For a JVM of another user.
    std::filesystem::permissions(path_, std::filesystem::perms(0755));
    std::ofstream(path_ + "/" + file) << limit;
  }
  // One within another, with no limit of its own.
  explicit Cgroup(const Cgroup* parent) : path_(parent->path_ + "/inner") {
    std::filesystem::create_directory(path_);
  }
  Cgroup(const Cgroup&) = delete;
  // Its processes must have ended.
  ~Cgroup() { rmdir(path_.c_str()); }

  bool exists() const { return !path_.empty(); }
  // The command line that runs `argv` in it.
  Words Around(const Words& argv) const {
    Words words = {"/bin/sh", "-c", R"(echo $$ > "$0/cgroup.procs" && exec "$@")", path_};
    words.insert(words.end(), argv.begin(), argv.end());
    return words;
  }

 private:
  std::string path_;
};

}  // namespace jvmtap::rig

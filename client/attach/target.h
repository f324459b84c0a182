// The process that an agent is to be loaded into, as /proc shows it. Everything here throws
// AttachError with a message for the user. For one thread at a time.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "proto/descriptor.h"

namespace jvmtap::attach {

struct AttachError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Target {
 public:
  // Refuses anything but a running HotSpot JVM that this user may attach to.
  explicit Target(pid_t pid);

  pid_t pid() const { return pid_; }
  // Its pid as it sees that itself.
  pid_t inner_pid() const { return inner_pid_; }
  uint64_t pid_namespace() const;
  uid_t uid() const { return uid_; }
  gid_t gid() const { return gid_; }
  const std::string& maps() const { return maps_; }

  // A file of /proc/PID.
  std::string Read(const std::string& name) const;
  // The value on a line of /proc/PID/status.
  std::string Status(const std::string& key) const;
  // By the name that the kernel knows, which is cut to 15 bytes.
  bool HasThread(const std::string& name) const;
  // Never reaches a later process with the same pid.
  void Signal(int signal) const;

  // A path by which this process reaches a file in the target's /tmp, whatever its namespace.
  std::string InTmp(const std::string& name) const;
  // The same for any path, with symbolic links followed in this process's root.
  std::string InRoot(const std::string& path) const;
  // Whether `path` is the same file for the target as for this process.
  bool Shares(const std::string& path) const;

  // Throws for `error`, naming a path as the target sees it and both users.
  [[noreturn]] void Fail(const std::string& action, const std::string& path, int error) const;

 private:
  [[noreturn]] void FailAt(const std::string& action, const std::string& path, int error) const;

  pid_t pid_;
  std::string proc_path_;
  Descriptor proc_;
  Descriptor root_;
  Descriptor tmp_;
  pid_t inner_pid_;
  uid_t uid_ = 0;
  gid_t gid_ = 0;
  std::string maps_;
};

// While it lives, root acts as the target's user. HotSpot accepts no one else, and the target
// cannot then steer a write to anywhere that it could not write itself.
class AsTargetUser {
 public:
  explicit AsTargetUser(const Target& target);
  AsTargetUser(const AsTargetUser&) = delete;
  AsTargetUser& operator=(const AsTargetUser&) = delete;
  ~AsTargetUser();

 private:
  bool switched_;
  gid_t gid_;
  std::vector<gid_t> groups_;
};

// A path by which this process reaches what it has open.
std::string PathOf(const Descriptor& file);

}  // namespace jvmtap::attach

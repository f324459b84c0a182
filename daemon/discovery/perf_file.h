// A running JVM's perf data file, opened only for reading. It is read with pread rather than
// mapped, since a mapping would raise SIGBUS if the file were truncated. It stays readable when
// deleted.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "daemon/discovery/process_table.h"

namespace jvmtap::daemon {

class PerfFile {
 public:
  // The very file that the process has mapped, in whichever mount namespace that is.
  static absl::StatusOr<std::unique_ptr<PerfFile>> Open(pid_t pid, const JvmMappings& mappings);

  PerfFile(const PerfFile&) = delete;
  PerfFile& operator=(const PerfFile&) = delete;
  ~PerfFile();

  std::string Read() const;
  // Device and inode.
  std::pair<dev_t, ino_t> identity() const { return identity_; }

 private:
  explicit PerfFile(int fd) : fd_(fd) {}

  int fd_;
  std::pair<dev_t, ino_t> identity_;
};

}  // namespace jvmtap::daemon

#include "daemon/discovery/perf_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {
namespace {

// HotSpot's own limit.
constexpr off_t kLargestFile = 2 << 20;

}  // namespace

absl::StatusOr<std::unique_ptr<PerfFile>> PerfFile::Open(pid_t pid, const JvmMappings& mappings) {
  if (mappings.perf_path.empty()) {
    return absl::NotFoundError(
        "it keeps no perf data file: start it with the agent, or without -XX:+PerfDisableSharedMem "
        "and -XX:-UsePerfData");
  }
  std::string why;
  // The second way also reaches a deleted file, but needs a capability.
  for (const std::string& name :
       {"root" + mappings.perf_path, "map_files/" + mappings.perf_range}) {
    // The process controls the path, so nothing is opened in earnest until it is known to be the
    // file.
    const PerfFile found(open(ProcPath(pid, name).c_str(), O_PATH | O_CLOEXEC));
    struct stat status{};
    const bool is_it = found.fd_ >= 0 && fstat(found.fd_, &status) == 0 &&
                       S_ISREG(status.st_mode) && status.st_ino == mappings.perf_inode;
    const int fd = is_it ? open(absl::StrCat("/proc/self/fd/", found.fd_).c_str(),
                                O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                         : -1;
    if (fd >= 0) {
      std::unique_ptr<PerfFile> file(new PerfFile(fd));
      file->identity_ = {status.st_dev, status.st_ino};
      return file;
    }
    if (why.empty()) why = found.fd_ >= 0 && !is_it ? "it has been replaced" : std::strerror(errno);
  }
  return absl::UnavailableError(
      absl::StrCat("its perf data file cannot be opened as user ", geteuid(), ": ", why));
}

PerfFile::~PerfFile() {
  if (fd_ >= 0) close(fd_);
}

std::string PerfFile::Read() const {
  std::string bytes(std::clamp<off_t>(lseek(fd_, 0, SEEK_END), 0, kLargestFile), '\0');
  bytes.resize(std::max<ssize_t>(0, pread(fd_, bytes.data(), bytes.size(), 0)));
  return bytes;
}

}  // namespace jvmtap::daemon

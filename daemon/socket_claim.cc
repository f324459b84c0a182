#include "daemon/socket_claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {

absl::StatusOr<std::unique_ptr<SocketClaim>> SocketClaim::Take(const std::string& path) {
  if (path.size() >= sizeof(sockaddr_un::sun_path)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot listen on ", path, ": a socket's path must be shorter than 108 bytes"));
  }
  const std::string dir = std::filesystem::absolute(path).parent_path();
  std::error_code error;
  std::filesystem::create_directories(dir, error);
  if (error)
    return absl::UnavailableError(absl::StrCat("cannot make ", dir, ": ", error.message()));

  // In /tmp, anyone could have made the directory first.
  struct stat found{};
  if (lstat(dir.c_str(), &found) != 0 || (found.st_uid != geteuid() && found.st_uid != 0)) {
    return absl::PermissionDeniedError(absl::StrCat(
        dir, " belongs to user ", found.st_uid, ": choose a directory of your own or of root's"));
  }

  const std::string lock_path = path + ".lock";
  const int lock_fd = open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (lock_fd < 0) return absl::ErrnoToStatus(errno, "cannot open " + lock_path);
  std::unique_ptr<SocketClaim> claim(new SocketClaim(lock_fd));
  if (flock(lock_fd, LOCK_EX | LOCK_NB) != 0) {
    return absl::AlreadyExistsError(absl::StrCat("another daemon already serves ", path));
  }
  if (lstat(path.c_str(), &found) == 0 && !S_ISSOCK(found.st_mode)) {
    return absl::AlreadyExistsError(
        absl::StrCat(path, " exists and is not a socket: move it away"));
  }
  unlink(path.c_str());
  claim->path_ = path;
  return claim;
}

bool SocketClaim::Intact() const {
  struct stat lock{};
  return fstat(lock_fd_, &lock) == 0 && lock.st_nlink > 0 && access(path_.c_str(), F_OK) == 0;
}

SocketClaim::~SocketClaim() {
  // Without the lock file, the socket may by now be another daemon's.
  if (!path_.empty() && Intact()) unlink(path_.c_str());
  close(lock_fd_);
}

}  // namespace jvmtap::daemon

#include "client/attach/attach.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/attach/attach_listener.h"
#include "client/attach/signal_check.h"
#include "client/attach/unix_socket.h"
#include "proto/attach_result.h"
#include "proto/conventions.h"

namespace jvmtap::attach {
namespace {

constexpr char kLibraryName[] = "/libjvmtap.so";

// A private directory in the target's /tmp, for what the target cannot reach where it is. It is
// removed if it ends up empty.
class Outpost {
 public:
  explicit Outpost(const Target& target)
      : target_(target),
        // Containers that share a /tmp may have the same pid.
        name_(absl::StrCat(".jvmtap-", target.pid_namespace(), "-", target.inner_pid())) {}
  Outpost(const Outpost&) = delete;
  Outpost& operator=(const Outpost&) = delete;
  ~Outpost() { rmdir(target_.InTmp(name_).c_str()); }

  // As the target sees it.
  std::string path() const { return "/tmp/" + name_; }

  // A path for this process at which nothing exists.
  std::string Clear(const char* file) {
    const std::string ours = target_.InTmp(name_);
    if (mkdir(ours.c_str(), 0700) != 0 && errno != EEXIST) target_.Fail("create", path(), errno);
    directory_.Reset(open(ours.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status{};
    if (!directory_.valid()) target_.Fail("open", path(), errno);
    if (fstat(directory_.get(), &status) != 0 || status.st_uid != target_.uid())
      target_.Fail("use another user's", path(), EEXIST);
    Remove(file);
    return PathOf(directory_) + file;
  }
  void Remove(const char* file) const { unlink((PathOf(directory_) + file).c_str()); }

 private:
  const Target& target_;
  std::string name_;
  Descriptor directory_;
};

// An empty frame that carries a listening socket, from which the daemon then accepts the agent.
void HandOver(const Descriptor& daemon, const Descriptor& listening) {
  uint32_t length = 0;
  iovec part{&length, sizeof(length)};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  const msghdr message{nullptr, 0, &part, 1, control.data(), control.size(), 0};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  const int fd = listening.get();
  std::memcpy(CMSG_DATA(header), &fd, sizeof(fd));
  if (sendmsg(daemon.get(), &message, MSG_NOSIGNAL) < 0)
    throw AttachError(absl::StrCat("cannot give the daemon a socket: ", std::strerror(errno)));
}

void CopyLibrary(const Target& target, const Descriptor& library, Outpost& outpost) {
  const Descriptor copy(
      open(outpost.Clear(kLibraryName).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500));
  for (ssize_t copied = 1; copied != 0;) {
    copied = copy.valid() ? sendfile(copy.get(), library.get(), nullptr, 1 << 24) : -1;
    if (copied < 0) target.Fail("write", outpost.path() + kLibraryName, errno);
  }
}

}  // namespace

bool Attach(const Target& target, const Request& request) {
  const std::string socket_path = request.dir + kAgentSocketName;
  const Descriptor library(open(request.library.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat socket{};
  if (stat(socket_path.c_str(), &socket) != 0) {
    throw AttachError(absl::StrCat("cannot reach ", socket_path, ": ", std::strerror(errno),
                                   "; give the daemon's run directory with --dir"));
  }
  const bool has_agent = target.HasThread(kSenderThreadName);
  const std::string why_not_signal = has_agent ? "" : WhyNotSignal(target);

  Descriptor listening;
  {
    const AsTargetUser user(target);
    Outpost outpost(target);
    const Descriptor listener =
        has_agent ? Descriptor() : ConnectToListener(target, why_not_signal);
    const bool is_direct = socket.st_uid == target.uid() && target.Shares(socket_path);
    if (!is_direct) {
      listening = ListenAt(outpost.Clear(kAgentSocketName));
      if (!listening.valid()) target.Fail("listen on", outpost.path() + kAgentSocketName, errno);
    }
    if (!has_agent) {
      absl::Cleanup remove_socket = [&] { outpost.Remove(kAgentSocketName); };
      const absl::Cleanup remove_copy = [&] { outpost.Remove(kLibraryName); };
      std::string path = request.library_in_target;
      if (path.empty() && target.Shares(request.library) &&
          faccessat(AT_FDCWD, request.library.c_str(), R_OK, AT_EACCESS) == 0) {
        path = request.library;
      } else if (path.empty()) {
        CopyLibrary(target, library, outpost);
        path = outpost.path() + kLibraryName;
      }
      LoadAgent(target, listener, path,
                absl::StrCat("dir=", is_direct ? request.dir : outpost.path(), ",",
                             absl::StrJoin(request.options, ",")));
      std::move(remove_socket).Cancel();
    }
  }
  if (listening.valid()) {
    const Descriptor daemon = ConnectTo(socket_path);
    if (!daemon.valid())
      throw AttachError(
          absl::StrCat("cannot connect to ", socket_path, ": ", std::strerror(errno)));
    HandOver(daemon, listening);
  }
  return !has_agent;
}

}  // namespace jvmtap::attach

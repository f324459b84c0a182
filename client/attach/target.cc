#include "client/attach/target.h"

#include <fcntl.h>
#include <grp.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"

namespace jvmtap::attach {

std::string PathOf(const Descriptor& file) { return absl::StrCat("/proc/self/fd/", file.get()); }

Target::Target(pid_t pid)
    : pid_(pid),
      proc_path_(absl::StrCat("/proc/", pid)),
      proc_(open(proc_path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
      inner_pid_(pid) {
  if (!proc_.valid()) throw AttachError(absl::StrCat("there is no process ", pid));
  // Each line has the real id and then the effective one.
  RE2::PartialMatch(Status("Uid"), R"(\d+\s+(\d+))", &uid_);
  RE2::PartialMatch(Status("Gid"), R"(\d+\s+(\d+))", &gid_);
  RE2::PartialMatch(Status("NSpid"), R"((\d+)$)", &inner_pid_);
  if (Status("Tgid") != absl::StrCat(pid)) {
    throw AttachError(absl::StrCat(pid, " is a thread of process ", Status("Tgid")));
  }
  if (const std::string state = Status("State"); state.find_first_of("TtZ") == 0) {
    throw AttachError(absl::StrCat("process ", pid, " cannot answer: its state is ", state));
  }
  root_.Reset(openat(proc_.get(), "root", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root_.valid()) Fail("open", "", errno);
  if (geteuid() != 0 && geteuid() != uid_) Fail("attach through", "/tmp", EPERM);
  maps_ = Read("maps");
  // OpenJ9 has a library of the same name.
  if (maps_.find("/libjvm.so") == std::string::npos || maps_.find("/libj9vm") != std::string::npos)
    throw AttachError(absl::StrCat("process ", pid, " is not a HotSpot JVM, or not yet"));
  // A link in another root would lead out of it.
  tmp_.Reset(openat(root_.get(), "tmp",
                    O_PATH | O_DIRECTORY | O_CLOEXEC | (Shares("/") ? 0 : O_NOFOLLOW)));
  if (!tmp_.valid()) Fail("open", "/tmp", errno);
}

uint64_t Target::pid_namespace() const {
  struct stat status{};
  return fstatat(proc_.get(), "ns/pid", &status, 0) == 0 ? status.st_ino : 0;
}

std::string Target::Read(const std::string& name) const {
  const std::ifstream file(absl::StrCat(PathOf(proc_), "/", name));
  if (!file) FailAt("read", absl::StrCat(proc_path_, "/", name), errno);
  return (std::ostringstream() << file.rdbuf()).str();
}

std::string Target::Status(const std::string& key) const {
  std::string value;
  RE2::PartialMatch(Read("status"), RE2("(?m)^" + key + R"(:\s*(.*)$)", RE2::Latin1), &value);
  return value;
}

bool Target::HasThread(const std::string& name) const {
  std::error_code error;
  for (std::filesystem::directory_iterator task(PathOf(proc_) + "/task", error), end;
       !error && task != end; task.increment(error)) {
    std::string found;
    if (std::getline(std::ifstream(task->path() / "comm"), found) && found == name) return true;
  }
  return false;
}

void Target::Signal(int signal) const {
  // The directory that was opened first stops working when its process has gone.
  if (faccessat(proc_.get(), "status", F_OK, 0) != 0 || kill(pid_, signal) != 0)
    FailAt("signal", proc_path_, errno);
}

std::string Target::InTmp(const std::string& name) const {
  return absl::StrCat(PathOf(tmp_), "/", name);
}

std::string Target::InRoot(const std::string& path) const { return PathOf(root_) + path; }

bool Target::Shares(const std::string& path) const {
  struct stat ours{};
  struct stat theirs{};
  return stat(path.c_str(), &ours) == 0 && stat(InRoot(path).c_str(), &theirs) == 0 &&
         ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

void Target::Fail(const std::string& action, const std::string& path, int error) const {
  FailAt(action, absl::StrCat(proc_path_, "/root", path), error);
}

void Target::FailAt(const std::string& action, const std::string& path, int error) const {
  const bool is_denied = error == EACCES || error == EPERM;
  throw AttachError(absl::StrCat(
      "cannot ", action, " ", path, ": ", std::strerror(error), "; the process runs as uid ", uid_,
      " and this command as uid ", getuid(),
      is_denied && getuid() != uid_ ? ": run it as that user, or as root with CAP_SYS_PTRACE"
                                    : ""));
}

AsTargetUser::AsTargetUser(const Target& target)
    : switched_(geteuid() == 0 && (target.uid() != 0 || target.gid() != getegid())),
      gid_(getegid()),
      groups_(getgroups(0, nullptr)) {
  if (!switched_) return;
  if (getgroups(static_cast<int>(groups_.size()), groups_.data()) < 0 ||
      setgroups(0, nullptr) != 0 || setegid(target.gid()) != 0 || seteuid(target.uid()) != 0) {
    target.Fail("become the user of", "", errno);
  }
}

AsTargetUser::~AsTargetUser() {
  // The saved uid is still root's, so this cannot be refused.
  if (switched_ &&
      (seteuid(0) != 0 || setegid(gid_) != 0 || setgroups(groups_.size(), groups_.data()) != 0)) {
    std::abort();
  }
}

}  // namespace jvmtap::attach

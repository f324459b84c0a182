#include "agent/probes/gc_log_probe.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr off_t kMaxUnsentBytes = 768 << 10;
constexpr char kSelection[] =
    "gc=info,gc+start=info,gc+heap=info,gc+age=trace,gc+plab=debug,safepoint=info";

std::string WhyNoLog(const Internal<Management>& management, int java_major, bool wanted) {
  rlimit file_size{};
  if (!wanted) return "the agent was started with gc-log=off";
  if (java_major < 11)
    return "JDK 8 has no log to turn on: safepoints by operation, and G1's copying, waste, "
           "failures and workers, need JDK 11";
  if (management.get() == nullptr) return management.why_not;
  if (getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur != RLIM_INFINITY) {
    return "the process has a limit on file size, which the log would reach: lift it with ulimit "
           "-f unlimited";
  }
  return "";
}

// The inode, from the kernel itself: glibc before 2.33 has no fstat to link with.
ino_t InodeOf(int fd) {
  struct stat status{};
  return syscall(SYS_fstat, fd, &status) == 0 && status.st_nlink == 0 ? status.st_ino : 0;
}

}  // namespace

GcLogProbe::GcLogProbe(JNIEnv* jni, const Internal<Management>& management, int java_major,
                       bool wanted, Mailbox& mailbox)
    : management_(management), mailbox_(mailbox) {
  std::string why_not = WhyNoLog(management, java_major, wanted);
  if (why_not.empty()) {
    file_.Reset(static_cast<int>(syscall(SYS_memfd_create, "jvmtap-log", MFD_CLOEXEC)));
    if (!file_.valid() || !Configure(jni, false)) {
      file_.Reset();
      why_not = "the JVM cannot log to a file in memory, which needs memfd_create and /proc";
    }
  }
  mailbox.SetShortfall(fields::Feature::FEATURE_GC_LOG, why_not);
}

bool GcLogProbe::IsOurFile(int fd) const {
  return fd != file_.get() && InodeOf(fd) == InodeOf(file_.get());
}

bool GcLogProbe::Configure(JNIEnv* jni, bool detailed) {
  const bool is_open = IsOurFile(jvm_fd_);
  // The JVM gets the lowest free descriptor, which this finds unless another thread is quicker.
  const int expected_fd = Descriptor(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)).get();
  const std::string command =
      "VM.log output=/proc/self/fd/" + std::to_string(file_.get()) +
      (is_open ? "" : " output_options=filecount=0") +
      " decorators=timenanos,tags what=" + kSelection +
      (detailed ? ",gc+phases=debug,gc+phases+task=trace" : ",gc+phases=info,gc+phases+task=off");
  if (!management_.get()->Execute(jni, command.c_str())) return is_open;
  detailed_ = detailed;
  for (int fd = 0; !IsOurFile(jvm_fd_) && fd < expected_fd + 1024; ++fd) jvm_fd_ = fd;
  return IsOurFile(jvm_fd_);
}

void GcLogProbe::Poll(JNIEnv* jni) {
  const std::vector<Command> commands = mailbox_.TakeCommands(fields::Command::COMMAND_DETAIL_GC);
  if (!commands.empty()) detailed_until_ns_ = NowNs() + commands.back().seconds * kSecondNs;
  if (!mailbox_.Wanted(fields::Feature::FEATURE_GC_LOG)) detailed_until_ns_ = 0;
  // The sender may be stuck on a daemon that does not read.
  if (works()) {
    const std::lock_guard lock(mutex_);
    Drain();
  }
  const bool detailed = NowNs() < detailed_until_ns_;
  bool is_on = !works() || IsOurFile(jvm_fd_);
  if (!is_on) {
    // The JVM empties the file as it opens it.
    const std::lock_guard lock(mutex_);
    Drain();
    offset_ = ftruncate(file_.get(), 0) == 0 ? 0 : offset_;
    gap_ = true;
  }
  if (works() && (!is_on || detailed != detailed_)) is_on = Configure(jni, detailed);
  if (is_on && (!works() || detailed == detailed_)) mailbox_.Complete(commands);
}

void GcLogProbe::Drain() {
  const off_t end = lseek(file_.get(), 0, SEEK_END);
  if (end <= offset_) return;
  if (std::ssize(unsent_) + (end - offset_) > kMaxUnsentBytes) {
    unsent_.clear();
    offset_ = std::max<off_t>(offset_, end - kMaxUnsentBytes);
    gap_ = true;
  }
  const size_t before = unsent_.size();
  unsent_.resize(before + (end - offset_));
  const ssize_t count =
      std::max<ssize_t>(0, pread(file_.get(), &unsent_[before], end - offset_, offset_));
  unsent_.resize(before + count);
  offset_ += count;
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, offset_);
}

void GcLogProbe::AddTo(FrameBuilder& frame, bool /*is_tick*/) {
  if (!works()) return;
  const std::lock_guard lock(mutex_);
  Drain();
  if (unsent_.empty()) return;
  frame.writer().add_bool(fields::AgentFrame::log_gap, std::exchange(gap_, false));
  frame.writer().add_bytes(fields::AgentFrame::log, std::exchange(unsent_, {}));
}

}  // namespace jvmtap::agent

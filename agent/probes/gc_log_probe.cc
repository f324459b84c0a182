#include "agent/probes/gc_log_probe.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr off_t kMaxUnsentBytes = 768 << 10;
constexpr off_t kReservedBytes = 64 << 10;

// Each line costs a write within the pause, so only what the daemon reads is selected.
std::string Selection(bool is_zgc, bool has_summary, bool detailed) {
  if (is_zgc) return "gc=info,gc+start=info,gc+phases=info,safepoint=info";
  return std::string("gc=info,gc+plab=debug,safepoint=info,") +
         (has_summary ? "" : "gc+heap=info,gc+age=trace,") +
         (detailed ? "gc+phases=debug,gc+phases+task=trace" : "gc+phases=off,gc+phases+task=off");
}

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

// Device and inode, from the kernel itself: glibc before 2.33 has no fstat to link with.
std::optional<std::pair<dev_t, ino_t>> FileOf(int fd) {
  struct stat status{};
  if (syscall(SYS_fstat, fd, &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

}  // namespace

bool GcLogProbe::Start(JNIEnv* jni, int java_major, bool wanted, std::string_view perf_data) {
  std::string why_not = WhyNoLog(management_, java_major, wanted);
  if (why_not.empty()) {
    const std::string flags = management_.get()->Execute(jni, "VM.flags").value_or("");
    is_zgc_ = flags.find("-XX:+UseZGC") != std::string::npos;
    file_.Reset(static_cast<int>(syscall(SYS_memfd_create, "jvmtap-log", MFD_CLOEXEC)));
    summarises_ = flags.find("-XX:+UseG1GC") != std::string::npos && g1_heap_ != nullptr &&
                  summary_.Find(*g1_heap_, perf_data) && fcntl(file_.get(), F_SETFL, O_APPEND) == 0;
    if (!file_.valid() || access(Output().c_str(), W_OK) != 0) {
      why_not = "the JVM cannot log to a file in memory, which needs memfd_create and /proc";
    } else if (!Configure(jni, false)) {
      why_not = "the JVM refused VM.log, or its heap is too small to run that";
      // In case it did open the file, which nothing would trim.
      Close(jni);
    }
  }
  mailbox_.SetShortfall(fields::Feature::FEATURE_GC_LOG, why_not);
  started_ = why_not.empty();
  return started_;
}

void GcLogProbe::Close(JNIEnv* jni) {
  is_on_ = false;
  management_.get()->Execute(
      jni, ("VM.log output=" + Output() +
            (IsOurFile(jvm_fd_) ? "" : " output_options=filecount=0") + " what=all=off")
               .c_str());
}

std::string GcLogProbe::Output() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

bool GcLogProbe::IsOurFile(int fd) const {
  return fd != file_.get() && FileOf(fd) && FileOf(fd) == FileOf(file_.get());
}

bool GcLogProbe::Configure(JNIEnv* jni, bool detailed) {
  const bool is_open = IsOurFile(jvm_fd_);
  // The JVM gets the lowest free descriptor, which this finds unless another thread is quicker.
  const int expected_fd = Descriptor(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)).get();
  const std::string command =
      "VM.log output=" + Output() + (is_open ? "" : " output_options=filecount=0") +
      // Tags are a sixth of a line's cost, and G1's usual lines can be told apart without them.
      (summarises_ && !detailed ? " decorators=timenanos" : " decorators=timenanos,tags") +
      " what=" + Selection(is_zgc_, summarises_, detailed);
  if (!management_.get()->Execute(jni, command.c_str())) return is_open;
  detailed_ = detailed;
  for (int fd = 0; !IsOurFile(jvm_fd_) && fd < expected_fd + 1024; ++fd) jvm_fd_ = fd;
  return is_on_ = IsOurFile(jvm_fd_);
}

void GcLogProbe::Poll(JNIEnv* jni) {
  if (!started_) return;
  if (std::vector<Command> commands = mailbox_.TakeCommands(fields::Command::COMMAND_DETAIL_GC);
      !commands.empty()) {
    detailed_until_ns_ = NowNs() + commands.back().seconds * kSecondNs;
    commands_ = std::move(commands);
  }
  if (!mailbox_.Wanted(fields::Feature::FEATURE_GC_LOG)) {
    detailed_until_ns_ = 0;
    commands_.clear();
  }
  bool is_on = IsOurFile(jvm_fd_);
  {
    // Here too, because the sender may have no daemon, or be stuck on one that does not read.
    const std::lock_guard lock(mutex_);
    Drain();
    // The JVM will empty the file as it opens it.
    if (!is_on && ftruncate(file_.get(), 0) == 0) {
      offset_ = 0;
      gap_ = true;
    }
  }
  const bool wanted = switches_.Everywhere(Kind::kGcPause);
  switches_.SetCommanded(Kind::kGcDetail, wanted && NowNs() < detailed_until_ns_);
  if (!wanted) {
    if (is_on) Close(jni);
    return mailbox_.Complete(std::exchange(commands_, {}));
  }
  const bool detailed = NowNs() < detailed_until_ns_ || switches_.Everywhere(Kind::kGcDetail);
  if (!is_on || detailed != detailed_) is_on = Configure(jni, detailed);
  if (is_on && detailed == detailed_) mailbox_.Complete(std::exchange(commands_, {}));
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
  // So that the JVM does not have to get pages from the kernel within a pause.
  fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, offset_,
            std::clamp<off_t>(2 * count, kReservedBytes, kMaxUnsentBytes));
}

void GcLogProbe::AddTo(FrameBuilder& frame, bool /*is_tick*/) {
  if (!started_) return;
  const std::lock_guard lock(mutex_);
  Drain();
  if (unsent_.empty()) return;
  frame.writer().add_bool(fields::AgentFrame::log_gap, std::exchange(gap_, false));
  frame.writer().add_bytes(fields::AgentFrame::log, std::exchange(unsent_, {}));
}

}  // namespace jvmtap::agent

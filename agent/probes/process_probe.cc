#include "agent/probes/process_probe.h"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <charconv>
#include <memory>

#include "agent/trace/clock.h"
#include "jvmtap/wire/v1/fields.h"
#include "proto/descriptor.h"

namespace jvmtap::agent {
namespace {

constexpr char kCgroupRoot[] = "/sys/fs/cgroup/";

// The process's own directory of a cgroup controller, with a slash; for cgroup v2 that is "".
std::string CgroupDirectory(const std::string& memberships, const std::string& controller) {
  for (size_t start = 0, end = 0; (end = memberships.find('\n', start)) != std::string::npos;
       start = end + 1) {
    const size_t first = memberships.find(':', start) + 1;
    const size_t second = memberships.find(':', first);
    if (second >= end) break;
    const std::string controllers = "," + memberships.substr(first, second - first) + ",";
    if (controllers.find("," + controller + ",") == std::string::npos) continue;
    const std::string root = kCgroupRoot + controller;
    // A container may have its own cgroup mounted as the root, while its path is the host's.
    const std::string own = root + memberships.substr(second + 1, end - second - 1) + "/";
    return access(own.c_str(), F_OK) == 0 ? own : root + "/";
  }
  return "";
}

// The number that `text` begins with, or 0.
int64_t LeadingNumber(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// Bytes, or cores: a CPU quota counts per period. Not positive if there is no limit.
double LimitIn(const std::string& directory, const std::string& file) {
  const std::string text = ReadSmallFile(directory + file);
  int64_t period = 1;
  if (file == "cpu.max") period = LeadingNumber(text.substr(text.find(' ') + 1));
  if (file == "cpu.cfs_quota_us")
    period = LeadingNumber(ReadSmallFile(directory + "cpu.cfs_period_us"));
  return period > 0 ? static_cast<double>(LeadingNumber(text)) / static_cast<double>(period) : 0;
}

// Of a cgroup and its ancestors, the one with the smallest limit in `file`, as when a systemd slice
// has it.
std::string Tightest(const std::string& own, const char* file) {
  constexpr int64_t kUnlimited = int64_t{1} << 61;
  std::pair<double, std::string> tightest(kUnlimited, own);
  for (std::string at = own; at.starts_with(kCgroupRoot);
       at.resize(at.rfind('/', at.size() - 2) + 1)) {
    const double limit = LimitIn(at, file);
    if (limit > 0 && limit < tightest.first) tightest = {limit, at};
  }
  return tightest.second;
}

std::vector<std::string> FindFiles() {
  const std::string memberships = ReadSmallFile("/proc/self/cgroup");
  std::vector<std::string> paths = {"/proc/self/stat", "/proc/self/status", "/proc/self/limits"};
  // The first file has the limit.
  const auto add = [&](const char* controller, std::initializer_list<const char*> names) {
    const std::string directory =
        Tightest(CgroupDirectory(memberships, controller), *names.begin());
    for (const char* name : names) {
      if (!directory.empty() && access((directory + name).c_str(), R_OK) == 0)
        paths.push_back(directory + name);
    }
  };
  add("", {"cpu.max", "cpu.stat"});
  add("", {"memory.max", "memory.current", "memory.stat"});
  add("cpu", {"cpu.cfs_quota_us", "cpu.cfs_period_us", "cpu.stat"});
  add("memory", {"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.stat"});
  return paths;
}

// Less ".", ".." and the directory's own.
int64_t CountDescriptors() {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir("/proc/self/fd"), closedir);
  int64_t count = -3;
  while (directory != nullptr && readdir(directory.get()) != nullptr) ++count;
  return count;
}

}  // namespace

std::string ReadSmallFile(const std::string& path) {
  std::array<char, 8192> buffer;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t count = read(file.get(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

uint64_t PidNamespace() {
  // Such as "pid:[4026531836]".
  std::array<char, 64> link{};
  uint64_t inode = 0;
  if (readlink("/proc/self/ns/pid", link.data(), link.size()) > 5)
    std::from_chars(&link[5], link.end(), inode);
  return inode;
}

void ProcessProbe::AddTo(FrameBuilder& frame, bool is_tick) {
  const int64_t now_ns = NowNs();
  if (!is_tick || now_ns < due_ns_) return;
  due_ns_ = now_ns + kSecondNs;
  if (paths_.empty()) paths_ = FindFiles();
  for (const std::string& path : paths_)
    frame.AddReport(path.substr(path.rfind('/') + 1), ReadSmallFile(path));
  if (now_ns < descriptors_due_ns_) return;
  // Many descriptors are counted less often, to stay under 0.05% of a core.
  const int64_t count = CountDescriptors();
  descriptors_due_ns_ = now_ns + count * kMillisecondNs;
  if (count >= 0) frame.AddFigure(fields::AgentFrame::gauges, "process.descriptors", count);
}

}  // namespace jvmtap::agent

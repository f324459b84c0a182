// What /proc says about other processes. Any of it may be gone by the next call.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace jvmtap::daemon {

struct ProcessStat {
  pid_t parent = 0;
  // Since boot. With the pid, it tells one process from a later one.
  uint64_t start_ticks = 0;
  bool is_zombie = false;
};

// What a process has mapped that matters here.
struct JvmMappings {
  bool has_libjvm = false;
  // Of the perf data file that it writes, if there is one: the path as it sees that, and the range
  // of addresses as map_files names it.
  std::string perf_path;
  std::string perf_range;
  ino_t perf_inode = 0;
};

// The parsers take the text of /proc/PID/stat, status and maps.
std::optional<ProcessStat> ParseStat(const std::string& text);
// The process's pid in its own namespace. Kernels before 4.1 do not say, and then it is
// `otherwise`.
pid_t ParseInnermostPid(const std::string& status, pid_t otherwise);
JvmMappings ParseMaps(const std::string& text);

std::vector<pid_t> ListPids();
std::string ProcPath(pid_t pid, const std::string& name);
// Empty if it cannot be read.
std::string ReadProcFile(pid_t pid, const std::string& name);
// The inode, or 0.
uint64_t PidNamespaceOf(pid_t pid);

}  // namespace jvmtap::daemon

#include "daemon/discovery/process_table.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {

std::optional<ProcessStat> ParseStat(const std::string& text) {
  // The command's name, in parentheses, may itself hold spaces and parentheses.
  static const RE2 kFields(R"((?s)^.*\) (\S) (\d+)(?: \S+){17} (\d+))", RE2::Latin1);
  ProcessStat stat;
  std::string state;
  if (!RE2::PartialMatch(text, kFields, &state, &stat.parent, &stat.start_ticks))
    return std::nullopt;
  stat.is_zombie = state == "Z";
  return stat;
}

pid_t ParseInnermostPid(const std::string& status, pid_t otherwise) {
  static const RE2 kIds(R"((?m)^NSpid:.*\s(\d+)$)", RE2::Latin1);
  RE2::PartialMatch(status, kIds, &otherwise);
  return otherwise;
}

JvmMappings ParseMaps(const std::string& text) {
  // Tools such as jstat map other JVMs' files, but only to read them.
  static const RE2 kPerfData(
      R"((?m)^0*(\w+)-0*(\w+) rw-s \S+ \S+ (\d+) +(/.*hsperfdata_[^/\n]*/\d+)(?: \(deleted\))?$)",
      RE2::Latin1);
  JvmMappings mappings;
  mappings.has_libjvm = text.find("/libjvm.so") != std::string::npos;
  std::string from;
  std::string to;
  if (mappings.has_libjvm &&
      RE2::PartialMatch(text, kPerfData, &from, &to, &mappings.perf_inode, &mappings.perf_path)) {
    mappings.perf_range = from + "-" + to;
  }
  return mappings;
}

std::vector<pid_t> ListPids() {
  std::vector<pid_t> pids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    if (pid_t pid = 0; absl::SimpleAtoi(entry->path().filename().string(), &pid))
      pids.push_back(pid);
  }
  return pids;
}

std::string ProcPath(pid_t pid, const std::string& name) {
  return absl::StrCat("/proc/", pid, "/", name);
}

std::string ReadProcFile(pid_t pid, const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(ProcPath(pid, name)).rdbuf();
  return text.str();
}

uint64_t PidNamespaceOf(pid_t pid) {
  struct stat status{};
  return stat(ProcPath(pid, "ns/pid").c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace jvmtap::daemon

#include "client/attach/signal_check.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "absl/strings/str_cat.h"

namespace jvmtap::attach {
namespace {

constexpr off_t kLargestFileBytes = 4 << 20;
constexpr char kForbidden[] = "it was started with -XX:+DisableAttachMechanism";

// The target chooses these paths, so nothing but a plain file is opened in earnest.
std::optional<std::string> ReadPlainFile(const std::string& path) {
  const Descriptor found(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > kLargestFileBytes) {
    return std::nullopt;
  }
  const Descriptor file(open(PathOf(found).c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(status.st_size, '\0');
  if (read(file.get(), bytes.data(), bytes.size()) != status.st_size) return std::nullopt;
  return bytes;
}

// What the JVM itself says, if it keeps a perf data file.
std::optional<bool> AdvertisesAttach(const Target& target) {
  static const RE2 kMapping(R"((?m) rw-s \S+ \S+ \d+ +(/.*hsperfdata_[^/\n]*/\d+)$)", RE2::Latin1);
  static const RE2 kCounter(R"(sun\.rt\.jvmCapabilities\x00+([01]))", RE2::Latin1);
  std::string path;
  int attach = 0;
  if (!RE2::PartialMatch(target.maps(), kMapping, &path) ||
      !RE2::PartialMatch(ReadPlainFile(target.InRoot(path)).value_or(""), kCounter, &attach)) {
    return std::nullopt;
  }
  return attach == 1;
}

// Looks wherever options come from: the command line, the environment and the files that they name.
std::string WhyOptionsForbid(const Target& target) {
  static const RE2 kFile(
      R"((?:\x00@|_OPTIONS=@|_OPTIONS=[^\x00]* @|-XX:(?:Flags|VMOptionsFile)=)([^\x00\s]+))",
      RE2::Latin1);
  std::string options = target.Read("cmdline") + target.Read("environ");
  const std::string direct = options;
  std::string path;
  for (re2::StringPiece rest(direct); RE2::FindAndConsume(&rest, kFile, &path);) {
    const std::optional<std::string> text =
        ReadPlainFile(path.starts_with('/') ? target.InRoot(path)
                                            : absl::StrCat("/proc/", target.pid(), "/cwd/", path));
    if (!text) return absl::StrCat("its options file ", path, " cannot be read, and may forbid it");
    options += *text;
    if (std::ssize(options) > 4 * kLargestFileBytes)
      return "its options files are too large to check, and may forbid it";
  }
  return options.find("+DisableAttachMechanism") != std::string::npos ? kForbidden : "";
}

}  // namespace

std::string WhyNotSignal(const Target& target) {
  uint64_t caught = 0;
  RE2::FullMatch(target.Status("SigCgt"), R"((\w+))", RE2::Hex(&caught));
  const std::optional<bool> advertised = AdvertisesAttach(target);
  // Without the thread, a handler is the program's own or belongs to a JVM that is starting.
  if ((caught >> (SIGQUIT - 1) & 1) == 0 || !target.HasThread("Signal Dispatch")) {
    return "it does not handle SIGQUIT, which could kill it; it is still starting, or runs with "
           "-Xrs";
  }
  if (advertised) return *advertised ? "" : kForbidden;
  return WhyOptionsForbid(target);
}

}  // namespace jvmtap::attach

#include <filesystem>

#include "client/cli/command.h"
#include "client/cli/installation.h"

namespace jvmtap::cli {
namespace {

absl::Status RunCopyAgent(const Invocation& invocation) {
  namespace fs = std::filesystem;
  if (!invocation.Has("DIR")) throw UsageError("give the directory to copy the agent to");
  const absl::StatusOr<std::string> library = Installed("lib/libjvmtap.so");
  if (!library.ok()) return library.status();
  const fs::path target = fs::path(invocation.Value("DIR")) / "libjvmtap.so";
  // Writing over the file would crash a JVM that has it mapped.
  const fs::path fresh = target.string() + ".new";
  std::error_code error;
  fs::copy_file(*library, fresh, fs::copy_options::overwrite_existing, error);
  if (!error) fs::rename(fresh, target, error);
  return absl::ErrnoToStatus(error.value(), "cannot write " + target.string());
}

}  // namespace

Command CopyAgentCommand() {
  return {"copy-agent",
          "Copy the agent to a directory, as an init container does for its pod",
          {{"DIR", "", "A directory that exists"}},
          "  jvmtap copy-agent /run/jvmtap\n",
          RunCopyAgent};
}

}  // namespace jvmtap::cli

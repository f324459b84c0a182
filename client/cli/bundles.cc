#include "client/cli/bundles.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "client/cli/installation.h"
#include "jvmtap/v1/bundle.pb.h"
#include "proto/conventions.h"

namespace jvmtap::cli {

Option AgainstOption() {
  return {"--against", "JVM|FILE", "Compare per second with another JVM, or with a bundle"};
}

absl::Status StreamBundle(const Client& client, const std::string& jvm, const v1::TimeRange& range,
                          std::ostream& out) {
  v1::ExportBundleRequest request;
  request.set_jvm(jvm);
  *request.mutable_range() = range;
  const absl::Status status = client.Impatient().Stream<v1::ExportBundleResponse>(
      request, [&](const v1::ExportBundleResponse& reply) {
        return static_cast<bool>(out << reply.data());
      });
  return out.flush() ? status : absl::ErrnoToStatus(errno, "cannot write the bundle");
}

absl::StatusOr<int64_t> WriteBundle(const Client& client, const std::string& jvm,
                                    const v1::TimeRange& range, const std::string& path) {
  // Fetched first, so that an interrupt meanwhile leaves no file.
  std::ostringstream bundle;
  if (absl::Status status = StreamBundle(client, jvm, range, bundle); !status.ok()) return status;
  std::string part = path + ".XXXXXX";
  const int fd = mkstemp(part.data());
  if (fd < 0) return absl::ErrnoToStatus(errno, "cannot write " + path);
  close(fd);
  const absl::Cleanup remove_part = [&] { unlink(part.c_str()); };
  if (!(std::ofstream(part, std::ios::binary) << bundle.view() << std::flush) ||
      rename(part.c_str(), path.c_str()) != 0)
    return absl::ErrnoToStatus(errno, "cannot write " + path);
  return std::ssize(bundle.view());
}

BundleDaemon::~BundleDaemon() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  std::error_code ignored;
  if (!dir_.empty()) std::filesystem::remove_all(dir_, ignored);
}

absl::Status BundleDaemon::Start(const std::vector<std::string>& bundles) {
  const absl::StatusOr<std::string> program = Installed("bin/jvmtapd");
  if (!program.ok()) return program.status();
  std::vector<std::string> words = {*program, "--dir=" + dir_, "--discover=none", "--max-disk=0"};
  for (const std::string& bundle : bundles) words.push_back("--bundle=" + bundle);
  const std::vector<char*> argv = Argv(words);
  const std::string log = dir_ + "/log";
  pid_ = fork();
  if (pid_ < 0) return absl::ErrnoToStatus(errno, "cannot start jvmtapd");
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open(log.c_str(), O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
    // Without the environment, whose JVMTAP_ variables are meant for the real daemon.
    std::array<char*, 1> environment{};
    execve(argv[0], argv.data(), environment.data());
    _exit(1);
  }
  while (true) {
    const bool has_ended = waitpid(pid_, nullptr, WNOHANG) != 0;
    std::string said;
    std::getline(std::ifstream(log), said, '\0');
    if (has_ended) {
      pid_ = 0;
      constexpr std::string_view kMark = " error ";
      return absl::InvalidArgumentError(
          said.find(kMark) == std::string::npos
              ? "jvmtapd could not open the bundle"
              : absl::StripAsciiWhitespace(
                    absl::string_view(said).substr(said.find(kMark) + kMark.size())));
    }
    if (said.find("serving agents") != std::string::npos) return absl::OkStatus();
    absl::SleepFor(absl::Milliseconds(1));
  }
}

absl::Status BundleDaemon::Serve(const std::string& bundle, Invocation& invocation) {
  const std::string against =
      invocation.options.contains("--against") ? invocation.Value("--against") : "";
  const bool against_file = against.ends_with(".jvmtap") ||
                            against.find('/') != std::string::npos ||
                            std::filesystem::is_regular_file(against);
  if (bundle.empty() && !against_file) return absl::OkStatus();
  std::string dir = std::filesystem::temp_directory_path() / "jvmtap-bundle-XXXXXX";
  if (mkdtemp(dir.data()) == nullptr) return absl::ErrnoToStatus(errno, "cannot make " + dir);
  dir_ = dir;

  std::vector<std::string> bundles = {bundle.empty() ? dir_ + "/own.jvmtap" : bundle};
  if (bundle.empty()) {
    const auto written = WriteBundle(Client(invocation.server), invocation.Value("JVM"),
                                     invocation.Range("--since", "--until"), bundles[0]);
    if (!written.ok()) return written.status();
  }
  if (against_file) bundles.push_back(against);
  if (absl::Status status = Start(bundles); !status.ok()) return status;
  if (bundle.empty()) unlink(bundles[0].c_str());
  invocation.server_values = {"unix:" + dir_ + kApiSocketName};
  invocation.credentials = {};
  const absl::StatusOr<std::vector<Server>> servers = invocation.FindServers();
  if (!servers.ok()) return servers.status();
  invocation.servers = *servers;
  invocation.server = servers->front();
  if (!against_file) return absl::OkStatus();

  const auto listed = invocation.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest());
  if (!listed.ok()) return listed.status();
  for (const v1::Jvm& jvm : listed->jvms())
    invocation.options[jvm.bundle_number() == 1 ? "JVM" : "--against"] = {jvm.id()};
  return absl::OkStatus();
}

}  // namespace jvmtap::cli

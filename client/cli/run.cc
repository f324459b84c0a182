#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/command.h"
#include "client/cli/installation.h"
#include "client/render/text.h"
#include "proto/conventions.h"

namespace jvmtap::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kTracking[] = "-XX:NativeMemoryTracking=summary";

// The daemon is detached, so that it still answers after the JVM has gone.
absl::Status StartDaemon(const std::string& dir, const std::string& log) {
  const absl::StatusOr<std::string> program = Installed("bin/jvmtapd");
  if (!program.ok()) return program.status();
  std::error_code error;
  if (fs::create_directories(dir, error)) fs::permissions(dir, fs::perms::owner_all);
  const int log_fd =
      open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (log_fd < 0) return absl::ErrnoToStatus(error ? error.value() : errno, "cannot write " + log);
  const absl::Cleanup close_log = [&] { close(log_fd); };
  std::vector<std::string> words = {*program, "--dir", dir};
  const std::vector<char*> argv = Argv(words);
  // Two forks, or the daemon would be a child of the JVM that this process becomes.
  const pid_t child = fork();
  if (child < 0) return absl::ErrnoToStatus(errno, "cannot start jvmtapd");
  if (child == 0) {
    setsid();
    if (fork() != 0) _exit(0);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(log_fd, STDOUT_FILENO);
    dup2(log_fd, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    // It stays in this directory, from which any path in a JVMTAP_ variable is meant.
    execv(argv[0], argv.data());
    _exit(1);
  }
  waitpid(child, nullptr, 0);
  return absl::OkStatus();
}

// The process that accepts agents in `dir`, or 0.
pid_t DaemonPid(const std::string& dir) {
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const absl::Cleanup close_fd = [&] { close(fd); };
  sockaddr_un address{AF_UNIX, {}};
  (dir + kAgentSocketName).copy(address.sun_path, sizeof(address.sun_path) - 1);
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0) return 0;
  // A daemon in another PID namespace has no pid here.
  return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid != 0 ? peer.pid
                                                                                     : -1;
}

// Returns what to tell the user, if anything.
std::string EnsureDaemon(const std::string& dir) {
  if (DaemonPid(dir) != 0) return "";
  const std::string log = dir + "/jvmtapd.log";
  if (const absl::Status status = StartDaemon(dir, log); !status.ok())
    return std::string(status.message());
  for (const absl::Time deadline = absl::Now() + absl::Seconds(3); absl::Now() < deadline;) {
    if (const pid_t pid = DaemonPid(dir))
      return absl::StrCat("started jvmtapd (pid ", pid, "), which logs to ", log);
    absl::SleepFor(absl::Milliseconds(2));
  }
  return "jvmtapd did not start: see " + log;
}

std::string OptionsInEnvironment() {
  std::string all;
  for (const char* variable : {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"})
    absl::StrAppend(&all, " ", absl::NullSafeStringView(std::getenv(variable)));
  return all;
}

bool TrackingIsSetInEnvironment() {
  return absl::StrContains(OptionsInEnvironment(), "-XX:NativeMemoryTracking=");
}

// One of those with which HotSpot may write a CDS archive, or null.
const char* ArchivingOption(const std::vector<std::string>& words) {
  const std::string all = absl::StrJoin(words, " ") + OptionsInEnvironment();
  for (const char* option : {"-Xshare:dump", "-XX:ArchiveClassesAtExit",
                             "-XX:+AutoCreateSharedArchive", "-XX:+RecordDynamicDumpInfo"}) {
    if (absl::StrContains(all, option)) return option;
  }
  return nullptr;
}

void Prepend(const char* variable, const std::string& option) {
  const char* before = std::getenv(variable);
  setenv(variable, (before != nullptr ? absl::StrCat(option, " ", before) : option).c_str(), 1);
}

absl::Status RunProgram(const Invocation& invocation) {
  std::vector<std::string> words = invocation.Values("COMMAND");
  if (words.empty())
    throw UsageError("give the command to run, as in jvmtap run -- java -jar app.jar");
  const absl::StatusOr<std::string> library = Installed("lib/libjvmtap.so");
  if (!library.ok()) return library.status();

  const std::string dir = fs::absolute(invocation.dir);
  std::vector<std::string> options = {"dir=" + dir};
  if (invocation.Has("--name")) options.push_back("name=" + invocation.Value("--name"));
  for (const std::string& label : invocation.Values("--label")) options.push_back("label=" + label);
  for (const std::string& option : invocation.Values("--agent")) options.push_back(option);
  for (const std::string& option : options) {
    if (option.find_first_of(",\"") != std::string::npos) {
      throw UsageError(absl::StrCat(
          "'", option, "' cannot be given to the agent: it has a comma or a double quote"));
    }
  }
  const std::string agent = absl::StrCat("-agentpath:", *library, "=", absl::StrJoin(options, ","));

  if (const char* option = ArchivingOption(words)) {
    std::fprintf(stderr,
                 "jvmtap: with %s the JVM may refuse to start with an agent, so it runs without: "
                 "use jvmtap attach\n",
                 option);
  } else if (fs::path(words.front()).filename() == "java") {
    // Ours come first, so that the user's own choice of tracking wins.
    words.insert(words.begin() + 1, agent);
    if (!TrackingIsSetInEnvironment()) words.insert(words.begin() + 1, kTracking);
  } else {
    Prepend("JAVA_TOOL_OPTIONS", absl::StrCat("\"", agent, "\""));
    if (!TrackingIsSetInEnvironment()) Prepend("JDK_JAVA_OPTIONS", kTracking);
  }

  // The application starts whatever becomes of the daemon.
  const std::string message = EnsureDaemon(dir);
  if (!message.empty()) std::fprintf(stderr, "jvmtap: %s\n", render::Printable(message).c_str());
  execvp(words.front().c_str(), Argv(words).data());
  return absl::ErrnoToStatus(errno, "cannot run " + words.front());
}

}  // namespace

Command RunCommand() {
  return {"run",
          "Run a Java program with the agent and native memory tracking, starting a daemon if none "
          "runs",
          {{"--name", "NAME", "What to call the JVM; otherwise its main class or jar"},
           {"--label", "KEY:VALUE", "A label for the JVM; may be repeated", true},
           {"--agent", "KEY=VALUE", "Any other option of the agent; may be repeated", true},
           {"COMMAND", "", "After --: java and its arguments, or a script that starts java", true}},
          "  jvmtap run -- java -jar app.jar\n  jvmtap run --name shop --label env:prod -- "
          "bin/catalina.sh run\n",
          RunProgram};
}

}  // namespace jvmtap::cli

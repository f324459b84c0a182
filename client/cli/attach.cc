#include "client/attach/attach.h"

#include <filesystem>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/command.h"
#include "client/cli/installation.h"

namespace jvmtap::cli {
namespace {

constexpr absl::Duration kHandshakePatience = absl::Seconds(10);

// Empty while the target's agent is not connected to this daemon.
absl::StatusOr<std::optional<v1::Jvm>> ConnectedAgent(const Invocation& invocation,
                                                      const attach::Target& target) {
  v1::ListJvmsRequest request;
  request.set_page_size(UINT32_MAX);
  const auto reply = invocation.Call<v1::ListJvmsResponse>(request);
  if (!reply.ok()) return reply.status();
  for (const v1::Jvm& jvm : reply->jvms()) {
    if (!jvm.agent_version().empty() && !HasEnded(jvm) &&
        jvm.pid_namespace() == target.pid_namespace() &&
        static_cast<pid_t>(jvm.pid()) == target.inner_pid()) {
      return jvm;
    }
  }
  return std::nullopt;
}

attach::Request AttachRequest(const Invocation& invocation) {
  attach::Request request{
      std::filesystem::absolute(invocation.dir), "", invocation.Value("--library"), {}};
  if (invocation.Has("--name")) request.options.push_back("name=" + invocation.Value("--name"));
  for (const std::string& label : invocation.Values("--label"))
    request.options.push_back("label=" + label);
  for (const std::string& option : invocation.Values("--agent")) request.options.push_back(option);
  for (const std::string& option : request.options) {
    if (option.find(',') != std::string::npos)
      throw UsageError("'" + option + "' has a comma, which would end it");
    if (option.starts_with("dir=")) throw UsageError("give the daemon's run directory with --dir");
    if (option == "watches=on") throw UsageError("a JVM grants watches only as it starts");
  }
  return request;
}

absl::Status RunAttach(const Invocation& invocation) {
  const uint32_t pid = invocation.Number("PID", 0);
  if (pid == 0 || pid > INT32_MAX)
    throw UsageError("give the pid of a JVM, as in jvmtap attach 4121");
  attach::Request request = AttachRequest(invocation);
  const absl::StatusOr<std::string> library = Installed("lib/libjvmtap.so");
  if (!library.ok()) return library.status();
  request.library = *library;

  const attach::Target target(static_cast<pid_t>(pid));
  // Also so that no agent is loaded, for good, when there is no daemon for it.
  auto jvm = ConnectedAgent(invocation, target);
  const bool is_new = jvm.ok() && !jvm->has_value() && attach::Attach(target, request);
  for (const absl::Time deadline = absl::Now() + kHandshakePatience; jvm.ok() && !jvm->has_value();
       jvm = ConnectedAgent(invocation, target)) {
    if (absl::Now() > deadline) {
      return absl::DeadlineExceededError(absl::StrCat(
          "no agent in process ", pid, " has reached this daemon: ",
          is_new ? "see the JVM's standard error and the daemon's log"
                 : "it has an agent already, which looks for a daemon in another directory"));
    }
    absl::SleepFor(absl::Milliseconds(20));
  }
  if (!jvm.ok()) return jvm.status();
  const v1::Jvm& attached = **jvm;
  render::Report report;
  report.text = is_new ? "attached to " + Title(attached) + "\n"
                       : Title(attached) + " has the agent already\n";
  report.table = {{{"id"}, {"name"}, {"pid", render::Unit::kNumber}},
                  {{attached.id(), attached.name(), int64_t{attached.pid()}}}};
  report.show_table = false;
  if (!is_new && !request.options.empty())
    report.notes.emplace_back("it keeps the options that it was loaded with");
  invocation.Print(report, attached, &attached);
  return absl::OkStatus();
}

}  // namespace

Command AttachCommand() {
  return {"attach",
          "Load the agent into a JVM that is running, in any container that this command can see",
          {{"--name", "NAME", "What to call the JVM; otherwise its main class or jar"},
           {"--label", "KEY:VALUE", "A label for the JVM; may be repeated", true},
           {"--agent", "KEY=VALUE", "Any other option of the agent; may be repeated", true},
           {"--library", "PATH", "libjvmtap.so as the JVM sees it, where its /tmp is noexec"},
           {"PID", "", "The process id as this command sees it"}},
          "  jvmtap attach 4121\n  sudo jvmtap --dir /run/jvmtap attach 4121 --name shop\n",
          RunAttach};
}

}  // namespace jvmtap::cli

#include "client/attach/attach_listener.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/attach/unix_socket.h"
#include "proto/attach_result.h"

namespace jvmtap::attach {
namespace {

// HotSpot drops a request with a longer argument.
constexpr size_t kMaxArgumentBytes = 1024;

// The listener of this very process: one of another container's may have left or taken the name.
Descriptor TryListener(const Target& target) {
  // A link there could lead out of the target's root.
  const Descriptor socket(open(target.InTmp(absl::StrCat(".java_pid", target.inner_pid())).c_str(),
                               O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (fstat(socket.get(), &status) != 0 || !S_ISSOCK(status.st_mode)) return Descriptor();
  Descriptor listener = ConnectTo(PathOf(socket));
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(listener.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.pid != target.pid()) {
    listener.Reset(-1);
  }
  return listener;
}

std::string Explain(int result) {
  switch (static_cast<AttachResult>(result)) {
    case AttachResult::kBadOption:
      return "an option is wrong; the JVM's standard error says which";
    case AttachResult::kDisabled:
      return "the JVM has JVMTAP_DISABLE=1 in its environment";
    case AttachResult::kHeapFull:
      return "the Java heap is nearly full, and starting would allocate in it";
    default:
      return "the JVM's standard error says why";
  }
}

}  // namespace

Descriptor ConnectToListener(const Target& target, const std::string& why_not_signal) {
  if (Descriptor listener = TryListener(target); listener.valid()) return listener;
  if (!why_not_signal.empty())
    throw AttachError(
        absl::StrCat("cannot attach to process ", target.pid(), ": ", why_not_signal));

  const std::string name = absl::StrCat(".attach_pid", target.inner_pid());
  const std::string trigger = target.InTmp(name);
  // The JVM ignores one that another user has left.
  unlink(trigger.c_str());
  if (!Descriptor(open(trigger.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)).valid())
    target.Fail("create", "/tmp/" + name, errno);
  const absl::Cleanup remove = [&] { unlink(trigger.c_str()); };
  // Only once, since a JVM that finds no use for it prints all its threads.
  target.Signal(SIGQUIT);
  for (const absl::Time deadline = absl::Now() + absl::Seconds(kPatienceSeconds);
       absl::Now() < deadline; absl::SleepFor(absl::Milliseconds(10))) {
    if (Descriptor listener = TryListener(target); listener.valid()) return listener;
  }
  throw AttachError(absl::StrCat(
      "process ", target.pid(), " did not open /tmp/.java_pid", target.inner_pid(), " within ",
      kPatienceSeconds, " s: it is in a long pause, or a cleaner has deleted that socket"));
}

void LoadAgent(const Target& target, const Descriptor& listener, const std::string& library,
               const std::string& options) {
  if (std::max(library.size(), options.size()) > kMaxArgumentBytes)
    throw AttachError("a JVM accepts 1,024 bytes of options at most when it is attached to");
  // The protocol's version, the command, and its three arguments.
  const std::string request = absl::StrJoin(
      std::array<std::string, 6>{"1", "load", library, "true", options, ""}, std::string(1, '\0'));
  if (send(listener.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0)
    target.Fail("write to", absl::StrCat("/tmp/.java_pid", target.inner_pid()), errno);
  std::string reply(4096, '\0');
  reply.resize(std::max<ssize_t>(0, recv(listener.get(), reply.data(), reply.size(), MSG_WAITALL)));

  // The listener's status; then the agent's result, or a message if the library did not load.
  int result = 0;
  if (RE2::FullMatch(reply, R"(0\n(?:return code: )?(-?\d+)\s*)", &result)) {
    if (result == 0) return;
    throw AttachError(
        absl::StrCat("the agent did not start in process ", target.pid(), ": ", Explain(result)));
  }
  if (reply.empty()) {
    throw AttachError(absl::StrCat("process ", target.pid(), " gave no answer: it is in a long ",
                                   "pause, or accepts only uid ", target.uid(), " with gid ",
                                   target.gid()));
  }
  RE2::Replace(&reply, R"(^-?\d+\n)", "");
  RE2::GlobalReplace(&reply, R"(\s+)", " ");
  absl::StripAsciiWhitespace(&reply);
  throw AttachError(absl::StrCat(
      "process ", target.pid(), " did not load ", library, ": ",
      reply.empty() ? "it gave no reason" : reply,
      reply.find("EnableDynamicAgentLoading") != std::string::npos
          ? ""
          : "; where /tmp is mounted noexec, name a copy that it can run with --library"));
}

}  // namespace jvmtap::attach

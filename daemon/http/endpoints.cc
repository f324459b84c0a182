#include "daemon/http/endpoints.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/http/profile_endpoints.h"

namespace jvmtap::daemon {
namespace {

constexpr char kIndex[] =
    "/metrics\n/healthz\n/readyz\n/debug/pprof/mutex\n/debug/pprof/block\n/debug/pprof/heap\n";

bool NamesLoopback(const std::string& host) {
  const std::optional<HostPort> with_port = HostPort::Parse(host);
  const std::optional<HostPort> address = with_port ? with_port : HostPort::Parse(host + ":0");
  return address && address->IsLoopback();
}

std::string FaultsOf(const DaemonCondition& condition) {
  std::string text;
  for (const auto& [part, fault] : condition.faults)
    absl::StrAppend(&text, part, ": ", fault, "\n");
  return text;
}

}  // namespace

absl::Status Endpoints::MayReadStacks(const HttpRequest& request) const {
  const bool has_credential = credentials_.options().requires_credential();
  if (!options_.trust_network) {
    if (!options_.on_loopback && !(request.over_tls && has_credential)) {
      return absl::PermissionDeniedError(
          "profiles hold stacks, so off loopback they need https and a credential, or "
          "--trust-network");
    }
    // A web page can point its own name at loopback, and would then be allowed to read the reply.
    if (!has_credential && !NamesLoopback(request.host))
      return absl::PermissionDeniedError("without a credential, ask for localhost or its address");
  }
  return credentials_.Identify(request.authorization, request.certificate).status();
}

HttpReply Endpoints::Answer(const HttpRequest& request) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(request.target, absl::MaxSplits('?', 1));
  const auto& [path, query] = parts;
  if (path == "/" || path == "/debug/pprof/") return {200, kIndex};
  if (path.starts_with("/debug/pprof/")) {
    const absl::Status allowed = MayReadStacks(request);
    return allowed.ok() ? AnswerProfile(calls_, path.substr(path.find('/', 7) + 1), query)
                        : ErrorReply(allowed);
  }
  const std::optional<DaemonCondition> condition = condition_();
  // A restart would cure no fault and lose what the daemon holds, so this one never fails.
  if (path == "/healthz") return {200, "ok\n" + (condition ? FaultsOf(*condition) : "")};
  if (path != "/readyz" && path != "/metrics")
    return {404, absl::StrCat("no such path; these are served:\n", kIndex)};
  if (!condition) return {503, "the daemon is starting or stopping\n"};
  if (path == "/readyz") return {200, "ok\n"};
  absl::StatusOr<std::string> text = scraper_.Scrape(
      *condition,
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
  if (!text.ok()) return ErrorReply(text.status());
  return {.body = *std::move(text),
          .content_type = "text/plain; version=0.0.4; charset=utf-8",
          .afterwards = [this] { scraper_.Prepare(); }};
}

}  // namespace jvmtap::daemon

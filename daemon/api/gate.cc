#include "daemon/api/gate.h"

#include <google/protobuf/text_format.h>
#include <spdlog/spdlog.h>

#include <optional>

#include "absl/strings/str_cat.h"
#include "jvmtap/v1/memory.pb.h"
#include "jvmtap/v1/threads.pb.h"
#include "proto/services.h"

namespace jvmtap::daemon {
namespace {

using std::chrono::steady_clock;

// The JVM that the request would pause, if any.
std::optional<std::string> PausedBy(const Gate::Message& request) {
  using google::protobuf::DynamicCastToGenerated;
  if (const auto* threads = DynamicCastToGenerated<v1::RefreshThreadsRequest>(&request);
      threads != nullptr && threads->dump()) {
    return threads->jvm();
  }
  if (const auto* baseline = DynamicCastToGenerated<v1::CreateBaselineRequest>(&request);
      baseline != nullptr && (baseline->detail() || baseline->classes() != 0)) {
    return baseline->jvm();
  }
  return std::nullopt;
}

std::string OneLine(const Gate::Message& request) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetTruncateStringFieldLongerThan(128);
  std::string text;
  printer.PrintToString(request, &text);
  return text.substr(0, 1024);
}

}  // namespace

absl::Status Gate::Admit(const Method& method, const absl::StatusOr<Caller>& caller,
                         const std::string& peer, size_t request_bytes) {
  absl::Status status = caller.status();
  if (caller.ok() && caller->role != Role::kAdmin && !IsRead(method)) {
    status = absl::PermissionDeniedError(
        method.name() +
        " is a control call: it needs an admin's credential, or the daemon's api.sock");
  }
  if (!status.ok()) {
    // Anyone can cause these, so they must not be able to fill the log.
    const absl::MutexLock lock(&mutex_);
    if (const auto more = refusals_.TakeLine()) {
      spdlog::warn("refused {} to {} at {}: {}{}", method.name(),
                   caller.ok() ? caller->name : "a stranger", peer, std::string(status.message()),
                   *more);
    }
    return status;
  }
  const size_t limit = method.input_type() == v1::ImportBaselineRequest::descriptor()
                           ? kLargestImportBytes
                           : kLargestRequestBytes;
  if (request_bytes <= limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the request has ", request_bytes, " bytes, and ", method.name(), " takes at most ", limit));
}

absl::Status Gate::Pass(const Method& method, const std::string& caller, const Message& request,
                        const std::function<absl::Status()>& answer) {
  if (IsRead(method)) return answer();
  // Beforehand, so that a call which harms the JVM or the daemon is on record.
  const std::string call = absl::StrCat("control call ", method.name(), " by ", caller);
  spdlog::info("{}: {{ {}}}", call, OneLine(request));
  const std::optional<std::string> paused = PausedBy(request);
  absl::Status status = paused ? AnswerWithinPauseLimit(*paused, answer) : answer();
  if (!status.ok() || method.server_streaming())
    spdlog::info("{} ended: {}", call, status.ToString());
  return status;
}

absl::Status Gate::AnswerWithinPauseLimit(const std::string& selector,
                                          const std::function<absl::Status()>& answer) {
  v1::GetStatusRequest request;
  request.set_jvm(selector);
  const auto found = calls_.Call<v1::GetStatusResponse>(request);
  if (!found.ok()) return found.status();
  {
    const absl::MutexLock lock(&mutex_);
    const auto now = steady_clock::now();
    const auto minute_ago = now - std::chrono::minutes(1);
    for (auto& [id, times] : pauses_)
      std::erase_if(times, [&](auto time) { return time < minute_ago; });
    std::erase_if(pauses_, [](const auto& entry) { return entry.second.empty(); });
    auto& times = pauses_[found->jvm().id()];
    if (std::ssize(times) >= pauses_per_minute_) {
      if (times.empty())
        return absl::PermissionDeniedError(
            "this call pauses the JVM, and --max-pauses-per-minute is 0");
      return absl::ResourceExhaustedError(absl::StrCat(
          "this call pauses ", found->jvm().name(), ", which has had ", times.size(),
          " such calls within a minute (--max-pauses-per-minute): try again in ",
          std::chrono::ceil<std::chrono::seconds>(times.front() - minute_ago).count(), " s"));
    }
    times.push_back(now);
  }
  return answer();
}

}  // namespace jvmtap::daemon

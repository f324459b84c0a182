#include "daemon/http/profile_endpoints.h"

#include <google/protobuf/util/time_util.h>

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/pprof/profiles.h"

namespace jvmtap::daemon {
namespace {

constexpr int kLongestSeconds = 3600;
// The smaller ones are summed, so that a profile cannot take much of the daemon's memory.
constexpr uint32_t kStacksPerProfile = 2000;

std::string PercentDecoded(absl::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           absl::ascii_isxdigit(text[i + 1]) && absl::ascii_isxdigit(text[i + 2]);
    decoded += is_escape        ? absl::HexStringToBytes(text.substr(i + 1, 2))[0]
               : text[i] == '+' ? ' '
                                : text[i];
    i += is_escape ? 2 : 0;
  }
  return decoded;
}

template <typename Reply>
HttpReply ProfileReply(const absl::StatusOr<Reply>& reply, std::string (*encode)(const Reply&)) {
  return reply.ok() ? HttpReply{200, encode(*reply), "application/octet-stream"}
                    : ErrorReply(reply.status());
}

HttpReply LockProfileReply(const Calls& calls, v1::LockKey stack, const std::string& jvm,
                           int seconds) {
  v1::QueryLocksRequest request;
  request.set_jvm(jvm);
  request.add_group_by(v1::LOCK_KEY_LOCK_CLASS);
  request.add_group_by(stack);
  request.set_page_size(kStacksPerProfile);
  const auto answer = [&calls](const v1::QueryLocksRequest& query) {
    return ProfileReply(calls.Call<v1::QueryLocksResponse>(query), pprof::LockProfile);
  };
  if (seconds == 0) return answer(request);

  // A range is widened to whole seconds of the JVM's life. One from the middle of a second that is
  // a second short thus covers as many as were asked for, and a poller's profiles do not overlap.
  v1::GetStatusRequest about;
  about.set_jvm(jvm);
  const auto status = calls.Call<v1::GetStatusResponse>(about);
  if (!status.ok()) return ErrorReply(status.status());
  using google::protobuf::util::TimeUtil;
  request.set_jvm(status->jvm().id());
  const auto since =
      status->jvm().start_time() +
      TimeUtil::MillisecondsToDuration(status->jvm().uptime().seconds() * 1000 - 500);
  *request.mutable_range()->mutable_since() = since;
  *request.mutable_range()->mutable_until() =
      since + TimeUtil::MillisecondsToDuration(seconds * 1000 - 999);
  return {.later = [=] { return answer(request); }, .delay = std::chrono::seconds(seconds)};
}

}  // namespace

HttpReply AnswerProfile(const Calls& calls, const std::string& name, const std::string& query) {
  std::map<std::string, std::string> parameters;
  for (const absl::string_view parameter : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    parameters[parts.first] = PercentDecoded(parts.second);
  }
  int seconds = 0;
  if (parameters.contains("seconds") && (!absl::SimpleAtoi(parameters["seconds"], &seconds) ||
                                         seconds < 1 || seconds > kLongestSeconds)) {
    return {400, absl::StrCat("seconds must be a whole number from 1 to ", kLongestSeconds, "\n")};
  }
  if (parameters.contains("debug") && parameters["debug"] != "0")
    return {400, "there is no text form: use go tool pprof, or jvmtap locks\n"};
  const std::string& jvm = parameters["jvm"];
  if (name == "mutex") return LockProfileReply(calls, v1::LOCK_KEY_OWNER_STACK, jvm, seconds);
  if (name == "block") return LockProfileReply(calls, v1::LOCK_KEY_WAITER_STACK, jvm, seconds);
  if (name != "heap" && name != "allocs")
    return {404, "the profiles are mutex, block, heap and allocs\n"};
  if (seconds != 0)
    return {400, "a heap profile covers the latest sampling, and takes no seconds\n"};
  v1::GetAllocationsRequest request;
  request.set_jvm(jvm);
  request.set_kind(v1::ALLOCATION_KIND_HEAP);
  return ProfileReply(calls.Call<v1::GetAllocationsResponse>(request), pprof::HeapProfile);
}

}  // namespace jvmtap::daemon

#include "client/dashboard/proxy.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/dashboard/json.h"
#include "client/fleet/servers.h"
#include "proto/services.h"

namespace jvmtap::dashboard {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

constexpr absl::Duration kRediscoveryInterval = absl::Seconds(15);
// The daemon gives a JVM a minute for its sites and another for its classes, and then answers.
constexpr absl::Duration kControlTimeout = absl::Seconds(135);

struct ParsedCall {
  const MethodDescriptor* method;
  std::unique_ptr<Message> request;
};

absl::StatusOr<ParsedCall> ParseCall(const std::string& name, const std::string& json) {
  const auto found = std::ranges::find(ApiMethods(), name, &MethodDescriptor::full_name);
  if (found == ApiMethods().end() || (*found)->server_streaming())
    return absl::InvalidArgumentError("the API has no such unary call");
  const MethodDescriptor* method = *found;
  std::unique_ptr<Message> request = NewMessage(method->input_type());
  const auto status = google::protobuf::util::JsonStringToMessage(json, request.get());
  if (!status.ok()) return absl::InvalidArgumentError(std::string(status.message()));
  return ParsedCall{method, std::move(request)};
}

std::string AnswerJson(const std::string& daemon, const char* key, const std::string& value) {
  return absl::StrCat(R"({"daemon":)", JsonString(daemon), ",\"", key, "\":", value, "}");
}

absl::StatusOr<std::string> FetchPlainly(const Client& client, const ParsedCall& call) {
  const std::unique_ptr<Message> reply = NewMessage(call.method->output_type());
  if (absl::Status status = client.Call(*call.request, *reply); !status.ok()) return status;
  try {
    return ToJson(*reply);
  } catch (const std::runtime_error& error) {
    return absl::InternalError(error.what());
  }
}

std::string Ask(const Client& client, const ParsedCall& call, const Proxy::Fetch& fetch) {
  const absl::StatusOr<std::string> json =
      fetch ? fetch(client, *call.request) : FetchPlainly(client, call);
  return json.ok() ? AnswerJson(client.address(), "reply", *json)
                   : AnswerJson(client.address(), "error",
                                JsonString(std::string(json.status().message())));
}

}  // namespace

Proxy::Proxy(const std::vector<Server>& servers, FindServers find)
    : find_(std::move(find)),
      servers_(servers),
      fleet_(std::make_shared<fleet::Fleet>(servers)),
      found_at_(absl::Now()) {}

std::shared_ptr<const fleet::Fleet> Proxy::CurrentFleet() {
  const std::lock_guard lock(mutex_);
  return fleet_;
}

void Proxy::Rediscover() {
  std::unique_lock lock(mutex_);
  if (absl::Now() - found_at_ < kRediscoveryInterval) return;
  found_at_ = absl::Now();
  lock.unlock();
  const absl::StatusOr<std::vector<Server>> found = find_();
  lock.lock();
  // Neither a list that is being rewritten nor a lookup that fails is a reason to forget daemons.
  if (!found.ok()) return;
  const auto key = [](const Server& one) { return std::pair(one.address, one.fault.ok()); };
  std::vector<Server> renewed = fleet::RenewServers(servers_, *found);
  if (std::ranges::equal(renewed, servers_, {}, key, key)) return;
  servers_ = std::move(renewed);
  fleet_ = std::make_shared<fleet::Fleet>(servers_);
}

absl::StatusOr<std::string> Proxy::Call(const std::string& method, const std::string& json,
                                        const std::string& daemon, const Fetch& fetch) {
  const absl::StatusOr<ParsedCall> call = ParseCall(method, json);
  if (!call.ok()) return call.status();
  const std::shared_ptr<const fleet::Fleet> fleet = CurrentFleet();
  const Client* client = fleet->Find(daemon);
  return absl::StrCat(
      "[",
      client != nullptr
          ? Ask(IsRead(*call->method) ? *client : client->Within(kControlTimeout), *call, fetch)
          : AnswerJson(
                daemon, "error",
                JsonString("this dashboard was not given that daemon: add it with --server")),
      "]");
}

absl::StatusOr<std::string> Proxy::CallAll(const std::string& method, const std::string& json,
                                           absl::Duration timeout) {
  const absl::StatusOr<ParsedCall> call = ParseCall(method, json);
  if (!call.ok()) return call.status();
  if (!IsRead(*call->method))
    return absl::InvalidArgumentError("only a read can go to all daemons");
  Rediscover();
  std::mutex mutex;
  std::map<size_t, std::string> by_place;
  CurrentFleet()->ForEach(timeout, [&](size_t place, const Client& client) {
    std::string answer = Ask(client, *call, nullptr);
    const std::lock_guard lock(mutex);
    by_place[place] = std::move(answer);
  });
  const auto append = [](std::string* out, const auto& entry) { out->append(entry.second); };
  return absl::StrCat("[", absl::StrJoin(by_place, ",", append), "]");
}

}  // namespace jvmtap::dashboard

#include "client/dashboard/site.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/dashboard/assets.h"
#include "client/dashboard/gate.h"

namespace jvmtap::dashboard {
namespace {

// For the page's first look at the fleet, which a daemon that hangs must not hold up.
constexpr absl::Duration kGlanceTimeout = absl::Milliseconds(700);

// These hold no data, so they need no key.
HttpReply Asset(const std::string& path) {
  static const std::map<std::string, std::pair<const char*, const char*>> assets = {
      {"/", {kIndexHtml, "text/html; charset=utf-8"}},
      {"/app.js", {kScript, "text/javascript; charset=utf-8"}},
      {"/app.css", {kStyle, "text/css; charset=utf-8"}},
      {"/icon.svg", {kIconSvg, "image/svg+xml"}},
      {"/licenses.txt", {kLicenses, "text/plain; charset=utf-8"}}};
  const auto asset = assets.find(path);
  if (asset == assets.end()) return {404, "no such page"};
  return {200, asset->second.first, asset->second.second};
}

absl::StatusOr<std::string> Forward(const Site& site, Proxy& proxy, const HttpRequest& request) {
  using google::protobuf::Message;
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(request.path, '/', absl::SkipEmpty());
  const auto& [verb, method] = parts;
  if (verb == "call") return proxy.Call(method, request.body, request.daemon);
  if (verb == "flame") {
    return proxy.Call("jvmtap.v1.JvmtapService.QueryLocks", request.body, request.daemon,
                      [&](const Client& client, const Message& query) {
                        return site.flame_json(client.Within(site.timeout),
                                               dynamic_cast<const v1::QueryLocksRequest&>(query));
                      });
  }
  if (verb == "survey") return proxy.CallAll(method, request.body, site.timeout);
  if (verb == "glance") return proxy.CallAll(method, request.body, kGlanceTimeout);
  return absl::InvalidArgumentError("no such call");
}

HttpReply Route(const Site& site, Proxy& proxy, Gate& gate, const HttpRequest& request) {
  if (IsForeign(request)) return {403, "only the dashboard's own page on 127.0.0.1 may ask"};
  if (request.method == "GET") return Asset(request.path);
  if (request.method != "POST") return {405, "only GET and POST are served"};
  if (request.path == "/session") {
    const std::optional<std::string> key = gate.Redeem(request);
    return key ? HttpReply{200, *key} : HttpReply{401, "that token is wrong or has been used"};
  }
  if (!gate.HasKey(request)) return {401, "open the address that jvmtap dashboard printed last"};
  absl::StatusOr<std::string> json = Forward(site, proxy, request);
  if (!json.ok()) return {400, std::string(json.status().message())};
  return {200, *std::move(json), "application/json"};
}

}  // namespace

absl::Status Serve(const Site& site, Proxy& proxy) {
  std::optional<Gate> gate;
  return ServeHttp(
      site.port,
      [&](uint16_t port) {
        // A fragment is not sent to any server, nor passed on as a referrer.
        gate.emplace([&site, port](const std::string& token) {
          site.announce(absl::StrCat("http://127.0.0.1:", port, "/#token=", token));
        });
      },
      [&](const HttpRequest& request) -> HttpReply {
        try {
          return Route(site, proxy, *gate, request);
        } catch (const std::exception& error) {
          return {500, error.what()};
        }
      });
}

}  // namespace jvmtap::dashboard

#include "daemon/access/host_port.h"

#include <arpa/inet.h>
#include <re2/re2.h>

#include "absl/strings/str_cat.h"

namespace jvmtap::daemon {

std::optional<HostPort> HostPort::Parse(const std::string& text) {
  static const RE2 kForm(R"((?:\[(.+)\]|([^:]*)):(\d+))");
  std::string v6;
  HostPort address;
  if (!RE2::FullMatch(text, kForm, &v6, &address.host, &address.port)) return std::nullopt;
  if (address.host == "localhost") address.host = "127.0.0.1";
  if (address.host.empty()) address.host = v6.empty() ? "0.0.0.0" : v6;
  in6_addr parsed{};
  if (inet_pton(v6.empty() ? AF_INET : AF_INET6, address.host.c_str(), &parsed) != 1)
    return std::nullopt;
  return address;
}

bool HostPort::IsLoopback() const { return host == "::1" || host.starts_with("127."); }

std::string HostPort::ToString() const {
  return host.find(':') != std::string::npos ? absl::StrCat("[", host, "]:", port)
                                             : absl::StrCat(host, ":", port);
}

}  // namespace jvmtap::daemon

#include "client/fleet/servers.h"

#include <netdb.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>
#include <map>
#include <set>
#include <span>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace jvmtap::fleet {
namespace {

bool IsAddress(const std::string& text) {
  static const RE2 kHostAndPort(R"((?:[\w.-]+|\[[\w:.%]+\]):(\d+))");
  uint16_t port = 0;
  return (RE2::FullMatch(text, kHostAndPort, &port) && port != 0) ||
         (!Server{text}.SocketPath().empty() &&
          (text.starts_with("unix:") || text.find("://") == std::string::npos));
}

absl::Status AddAddresses(const std::string& value, std::vector<std::string>& addresses) {
  std::error_code ignored;
  const std::filesystem::file_status file = std::filesystem::status(value, ignored);
  if (!is_regular_file(file) && !is_fifo(file)) {
    addresses.push_back(value);
    if (IsAddress(value)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "--server: '", value, "' is not HOST:PORT, a socket's path, or a file that exists"));
  }
  const auto words = ReadFirstWords(value);
  if (!words.ok()) return words.status();
  const size_t before = addresses.size();
  for (size_t line = 0; line < words->size(); ++line) {
    const std::string& word = (*words)[line];
    if (word.empty()) continue;
    if (!IsAddress(word)) {
      return absl::InvalidArgumentError(absl::StrCat(value, ":", line + 1, ": '",
                                                     word.substr(0, 80),
                                                     "' is not HOST:PORT or a socket's path"));
    }
    addresses.push_back(word);
  }
  return addresses.size() > before ? absl::OkStatus()
                                   : absl::InvalidArgumentError(value + " lists no server");
}

// Those of one family, because a host that has both is still one daemon.
std::set<std::string> AddressesOf(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  std::set<std::string> v4;
  std::set<std::string> v6;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    if (entry->ai_family == AF_INET) {
      v4.insert(text.data());
    } else {
      v6.insert(absl::StrCat("[", text.data(), "]"));
    }
  }
  freeaddrinfo(found);
  return v4.empty() ? v6 : v4;
}

// The thread is left to itself, because getaddrinfo cannot be given a deadline.
std::shared_future<std::set<std::string>> StartLookup(const std::string& host) {
  std::packaged_task<std::set<std::string>()> task([host] { return AddressesOf(host); });
  std::shared_future<std::set<std::string>> result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

absl::Status TooMany() {
  return absl::InvalidArgumentError(
      absl::StrCat("there are more than ", kMaxServers, " servers: ask them in parts"));
}

}  // namespace

absl::StatusOr<std::vector<Server>> FindServers(const std::vector<std::string>& values,
                                                const Credentials& credentials,
                                                absl::Duration timeout) {
  const auto deadline = absl::ToChronoTime(absl::Now() + timeout);
  std::vector<std::string> addresses;
  for (const std::string& value : values) {
    if (absl::Status status = AddAddresses(value, addresses); !status.ok()) return status;
  }
  if (addresses.size() > kMaxServers) return TooMany();

  std::map<std::string, std::shared_future<std::set<std::string>>> lookups;
  for (const std::string& address : addresses) {
    const Server server{address};
    if (server.SocketPath().empty() && !lookups.contains(server.Host()))
      lookups[server.Host()] = StartLookup(server.Host());
  }

  std::vector<Server> servers;
  std::set<std::string> seen;
  for (const std::string& address : addresses) {
    Server server{address, credentials};
    server.found_by = address;
    std::set<std::string> hosts;
    if (server.SocketPath().empty()) {
      const auto& lookup = lookups.at(server.Host());
      const bool in_time = lookup.wait_until(deadline) == std::future_status::ready;
      if (in_time) hosts = lookup.get();
      // Left to gRPC, the name could yet lead to one of many daemons, which would pass for all.
      if (hosts.empty()) {
        server.fault = absl::UnavailableError(
            absl::StrCat("no daemon answers at ", address, ": its name ",
                         in_time ? "is not known" : "was not resolved in time"));
      }
    }
    if (hosts.size() <= 1) {
      if (seen.insert(address).second) servers.push_back(server);
      continue;
    }
    if (credentials.UsesTls() && credentials.tls_server_name.empty())
      server.credentials.tls_server_name = server.Host();
    for (const std::string& host : hosts) {
      server.address = host + address.substr(address.rfind(':'));
      if (seen.insert(server.address).second) servers.push_back(server);
    }
    if (servers.size() > kMaxServers) return TooMany();
  }
  return servers;
}

std::vector<Server> RenewServers(const std::vector<Server>& known,
                                 const std::vector<Server>& found) {
  std::vector<Server> servers;
  for (const Server& one : found) {
    const size_t before = servers.size();
    for (const Server& old : one.fault.ok() ? std::span<const Server>() : known) {
      // Its address may have passed to another name's daemon.
      if (old.found_by == one.found_by &&
          (old.address == one.address ||
           std::ranges::count(found, old.address, &Server::address) == 0))
        servers.push_back(old);
    }
    if (servers.size() == before) servers.push_back(one);
  }
  return servers;
}

}  // namespace jvmtap::fleet

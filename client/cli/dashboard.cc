#include <cstdio>

#include "client/cli/command.h"
#include "client/cli/lock_flame.h"
#include "client/dashboard/site.h"

namespace jvmtap::cli {
namespace {

constexpr uint16_t kDashboardPort = 7411;

absl::Status RunDashboard(const Invocation& invocation) {
  const uint32_t port = invocation.Number("--port", kDashboardPort);
  if (port > UINT16_MAX) throw UsageError("--port: a port is at most 65535");
  dashboard::Proxy proxy(invocation.servers, [&] { return invocation.FindServers(); });
  const auto announce = [first = true](const std::string& url) mutable {
    std::printf(std::exchange(first, false)
                    ? "Open %s\nThe address admits one browser. Ctrl-C stops the dashboard.\n"
                    : "A browser has been admitted. For another:\nOpen %s\n",
                url.c_str());
    std::fflush(stdout);
  };
  return dashboard::Serve({static_cast<uint16_t>(port), invocation.timeout, FlameJson, announce},
                          proxy);
}

}  // namespace

Command DashboardCommand() {
  return {.name = "dashboard",
          .summary = "Serve a web page on this machine that shows one daemon or a fleet",
          .options = {{"--port", "PORT", "On 127.0.0.1; 7411 unless given, and 0 for any"}},
          .examples =
              "  jvmtap dashboard\n"
              "  jvmtap --server daemons.txt dashboard --port 8000\n",
          .run = RunDashboard,
          .takes_many_servers = true};
}

}  // namespace jvmtap::cli

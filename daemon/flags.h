// The daemon's command line and environment.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "daemon/access/credentials.h"
#include "daemon/access/host_port.h"
#include "daemon/api/stream_limits.h"
#include "daemon/history/history.h"
#include "daemon/metrics/metric_options.h"
#include "proto/event_kinds.h"

namespace jvmtap::daemon {

struct Flags {
  std::string dir;
  std::string api_socket;
  // The process whose descendants are searched for JVMs; 0 for all, and empty for none.
  std::optional<int> discover = 0;
  bool show_secrets = false;
  // To the kinds of event that agents record by default.
  KindChanges events;
  // 0 for no limit.
  int64_t max_memory_bytes = 0;
  HistoryOptions history;
  std::string export_dir;

  std::optional<HostPort> listen;
  std::optional<HostPort> http;
  CredentialOptions credentials;
  bool trust_network = false;
  int max_pauses_per_minute = 10;
  StreamLimits streams;
  MetricOptions metrics;
};

// The flags, or the status to exit with after help or an error has been printed.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace jvmtap::daemon

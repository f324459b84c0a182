// What each path of --http answers. Only the HTTP server's thread may call.
#pragma once

#include <functional>
#include <optional>

#include "daemon/calls/calls.h"
#include "daemon/http/http_server.h"
#include "daemon/metrics/scraper.h"

namespace jvmtap::daemon {

class Endpoints {
 public:
  struct Options {
    bool on_loopback = false;
    bool trust_network = false;
    MetricOptions metrics;
  };
  // Empty while the daemon is starting or stopping.
  using Condition = std::function<std::optional<DaemonCondition>()>;

  Endpoints(const Calls& calls, const Credentials& credentials, Options options,
            Condition condition)
      : calls_(calls),
        credentials_(credentials),
        options_(options),
        condition_(std::move(condition)),
        scraper_(calls, options.metrics) {}

  HttpReply Answer(const HttpRequest& request);

 private:
  absl::Status MayReadStacks(const HttpRequest& request) const;

  const Calls& calls_;
  const Credentials& credentials_;
  const Options options_;
  const Condition condition_;
  Scraper scraper_;
};

}  // namespace jvmtap::daemon

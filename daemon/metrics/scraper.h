// Makes the text of /metrics from the API's replies. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "daemon/calls/calls.h"
#include "daemon/metrics/metric_options.h"

namespace jvmtap::daemon {

// What the daemon says of itself.
struct DaemonCondition {
  static constexpr const char* kParts[] = {"history", "memory"};

  int64_t resident_bytes = 0;
  // 0 for none.
  int64_t max_memory_bytes = 0;
  // What does not work, by one of kParts.
  std::map<std::string, std::string> faults;
};

class Scraper {
 public:
  Scraper(const Calls& calls, MetricOptions options);
  ~Scraper();

  // `now_ns` is on a monotonic clock.
  absl::StatusOr<std::string> Scrape(const DaemonCondition& daemon, int64_t now_ns);
  // Between scrapes: works out the findings and trends that are due, which the next then repeats.
  void Prepare();

 private:
  class JvmScraper;

  const Calls& calls_;
  const MetricOptions options_;
  // By id.
  std::map<std::string, std::unique_ptr<JvmScraper>> jvms_;
};

}  // namespace jvmtap::daemon

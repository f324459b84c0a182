// One JVM's safepoints and collections. Not thread-safe.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "daemon/calls/calls.h"
#include "daemon/metrics/exposition.h"
#include "daemon/metrics/top_counters.h"
#include "jvmtap/v1/gc.pb.h"

namespace jvmtap::daemon {

class PauseSeries {
 public:
  // Fetches what is new, and adds the series that are not by operation or cause.
  void AddTotals(const Calls& calls, const v1::Jvm& jvm, JvmSeries& series);
  // Adds at most `room` of the others.
  void AddDetail(size_t room, int64_t now_ns, JvmSeries& series);

 private:
  // Totals by key that the API gives for the JVM's whole life.
  struct Groups {
    void Note(const std::string& labels, const v1::Durations& durations);
    void Add(const Family& family, size_t room, int64_t now_ns, JvmSeries& series);

    TopCounters counters;
    bool available = false;
    TopCounters::Amounts seen{};
    TopCounters::Amounts increases{};
  };

  // The API's totals fall when old history is dropped, which Prometheus would take for a restart.
  // These return the sum of what `key` has risen by.
  int64_t Rising(const std::string& key, int64_t total);
  Histogram Rising(const std::string& key, Histogram totals);

  void AddEvacuation(const v1::Evacuation& evacuation, bool is_g1, JvmSeries& series);
  void AddSafepoints(const Calls& calls, const v1::Jvm& jvm, JvmSeries& series);
  void AddGc(const Calls& calls, const v1::Jvm& jvm, JvmSeries& series);

  struct Rise {
    int64_t total = 0;
    int64_t risen = 0;
  };
  absl::flat_hash_map<std::string, Rise> rises_;
  Groups operations_{TopCounters(Label("operation", "other"))};
  Groups causes_{TopCounters(Label("kind", "other") + Label("cause", "other"))};
};

}  // namespace jvmtap::daemon

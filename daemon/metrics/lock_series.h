// One JVM's waits for locks, as counters. Each scrape asks only for the seconds since the last, so
// its cost does not grow with the history, and blame that has been given is never revised. Not
// thread-safe.
#pragma once

#include "daemon/calls/calls.h"
#include "daemon/metrics/exposition.h"
#include "daemon/metrics/top_counters.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::daemon {

class LockSeries {
 public:
  // Fetches what is new, and adds the series of all locks together.
  void AddTotals(const Calls& calls, const v1::Jvm& jvm, int64_t now_ns, JvmSeries& series);
  // Adds at most `room` series by lock class and by owner.
  void AddDetail(size_t room, int64_t now_ns, JvmSeries& series);

 private:
  void Fetch(const Calls& calls, const v1::Jvm& jvm, int64_t now_ns);
  // Takes in a window's rows, scaled to add up to `increase`.
  void Apportion(const v1::QueryLocksResponse& window, TopCounters::Amount increase);

  bool available_ = false;
  // How much of the JVM's life has been counted. Unlike a time, it survives a step of the wall
  // clock.
  google::protobuf::Duration counted_;
  int64_t audited_ns_ = 0;
  Histogram waits_;
  int64_t count_ = 0;
  int64_t pinned_ns_ = 0;

  // Fetched, but not yet in the counters.
  TopCounters::Amounts new_by_class_;
  TopCounters::Amounts new_by_owner_;
  TopCounters::Amount new_rest_;
  TopCounters by_class_{Label("lock_class", "other")};
  TopCounters by_owner_{Label("lock_class", "other") + Label("owner", "other")};
};

}  // namespace jvmtap::daemon

// The series that come from a JVM's counters.
#pragma once

#include <optional>
#include <string>

#include "daemon/metrics/exposition.h"
#include "jvmtap/v1/counters.pb.h"

namespace jvmtap::daemon {

// A reply of GetCounters, by name.
class CounterValues {
 public:
  // Asks for all that these series need.
  static v1::GetCountersRequest Request();

  explicit CounterValues(const v1::GetCountersResponse& reply) : reply_(reply) {}

  // In seconds if it is a time.
  std::optional<double> Number(const std::string& name) const;
  // Empty unless all are known.
  std::optional<double> Sum(std::initializer_list<const char*> names) const;
  std::string Text(const std::string& name) const;
  const v1::Jvm& jvm() const { return reply_.jvm(); }

 private:
  const v1::Counter* Find(const std::string& name) const;

  const v1::GetCountersResponse& reply_;
};

void AddThreadStates(const Family& family, const CounterValues& counters, JvmSeries& series);
// The jvmtap_* ones.
void AddOwnCounterSeries(const CounterValues& counters, JvmSeries& series);
// Those that Prometheus's client_java takes from the MXBeans, under its names.
void AddStandardSeries(const CounterValues& counters, JvmSeries& series);

}  // namespace jvmtap::daemon

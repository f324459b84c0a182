// The API's form of a tally.
#pragma once

#include <cmath>

#include "daemon/series/tally.h"
#include "jvmtap/v1/jvm.pb.h"

namespace jvmtap::daemon {

inline v1::Durations ToDurations(const Tally& tally) {
  v1::Durations out;
  out.set_count(std::llround(tally.count()));
  out.set_total_ns(tally.total_ns());
  out.set_p50_ns(tally.PercentileNs(0.5));
  out.set_p99_ns(tally.PercentileNs(0.99));
  out.set_max_ns(tally.max_ns());
  return out;
}

}  // namespace jvmtap::daemon

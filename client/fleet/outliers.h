// Finds the JVMs that differ from their peers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jvmtap/v1/fleet.pb.h"

namespace jvmtap::fleet {

// The lower one of an even number. There must be at least one value.
int64_t Median(std::vector<int64_t> values);

// An outlier's figure is more than twice the median of its peers, and exceeds that by more than
// five median deviations and by more than `least_excess`. Its peers are the JVMs of its name, or
// all if fewer than three have that name. Fewer than three JVMs have no outlier.
void MarkOutliers(const std::string& figure, int64_t least_excess, v1::FleetReport& report);

}  // namespace jvmtap::fleet

// What the benchmarks share.
#pragma once

#include <functional>
#include <vector>

#include "test/rig/rig.h"

namespace jvmtap::rig {

inline constexpr int64_t kWarmUpItems = 300'000;

// Of all its threads.
double ProcessCpuNs(pid_t pid);
double Median(std::vector<double> values);

// Runs a workload that does as many items as it is told, and gives the CPU time of the whole JVM
// per item once it is warm. `arguments` are JVM options, and then the class and its arguments.
double CpuNsPerItem(const Jdk& jdk, const Words& arguments, int64_t items);

// The program's exit status.
int RunBenchmark(const std::function<void()>& benchmark);

}  // namespace jvmtap::rig

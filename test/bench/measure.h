// What the benchmarks share.
#pragma once

#include <functional>
#include <vector>

#include "test/rig/rig.h"

namespace jvmtap::rig {

inline constexpr int64_t kWarmUpItems = 300'000;

// Of all its threads.
double ProcessCpuNs(pid_t pid);
// Of the threads whose names start so.
double ThreadsCpuNs(pid_t pid, const std::string& name);
// How often its threads have gone to sleep.
double WakeUps(pid_t pid);
// The number after "`key`:" in a file of /proc/PID.
double ProcFigure(pid_t pid, const std::string& file, const std::string& key);
inline double ResidentMb(pid_t pid) { return ProcFigure(pid, "status", "VmRSS") / 1024; }

double Median(std::vector<double> values);
// The median and the range, such as "1.5 ms (1.2 to 2.0)" for the unit " ms".
std::string MedianAndRange(const std::vector<double>& values, int decimals,
                           const std::string& unit = "");
// A row of a Markdown table; the first row.
void PrintCells(const Words& cells);
void PrintHeadings(const Words& cells);

double ElapsedMs(const std::function<void()>& work);
// From start to exit; a workload is told to exit. It must succeed and print `expected`.
double CommandMs(const Words& command, const std::string& expected = "");
// Of the daemon's --http.
std::string HttpPortOf(Rig& rig);
struct Scrape {
  // From the request to the last byte.
  double ms = 0;
  std::string text;
};
Scrape ScrapeOf(const std::string& loopback_port);

// Compiles files of test/bench/java into `dir`, and gives the class path to run them with. They are
// not part of the build, since they need libraries that nothing else does.
std::string CompileJava(const Jdk& jdk, const Words& files, const std::string& libraries,
                        const ScratchDirectory& dir);

// Runs a workload that does as many items as it is told, and gives the CPU time of the whole JVM
// per item once it is warm. `arguments` are JVM options, and then the class and its arguments.
double CpuNsPerItem(const Jdk& jdk, const Words& arguments, int64_t items);

// The program's exit status.
int RunBenchmark(const std::function<void()>& benchmark);

}  // namespace jvmtap::rig

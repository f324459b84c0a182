#include "daemon/counters/reports.h"

#include <re2/re2.h>

namespace jvmtap::daemon {
namespace {

// Linux reports process times in hundredths of a second on every architecture.
constexpr int64_t kClockTickNs = 10'000'000;
// cgroup v1 writes "no limit" as nearly the largest number.
constexpr int64_t kUnlimited = int64_t{1} << 61;

// The counter is what the pattern captures; with (?m), the sum of that over all lines. A
// pattern that captures nothing gives 1 if it matches, and otherwise 0.
struct Rule {
  const char* report;
  RE2 pattern;
  const char* counter;
  int64_t scale = 1;
  v1::Variability variability = v1::VARIABILITY_VARIABLE;
};

constexpr v1::Variability kRising = v1::VARIABILITY_MONOTONIC;
constexpr char kMetaspace[] = "VM.metaspace basic scale=1";

const Rule kRules[] = {
    // The command's name, in parentheses, may itself hold spaces and parentheses.
    {"stat", R"((?s)^.*\)(?: \S+){11} (\d+))", "process.user_cpu_ns", kClockTickNs, kRising},
    {"stat", R"((?s)^.*\)(?: \S+){12} (\d+))", "process.system_cpu_ns", kClockTickNs, kRising},
    {"stat", R"((?s)^.*\)(?: \S+){17} (\d+))", "process.threads"},
    {"limits", R"(Max open files +(\d+))", "process.max_descriptors"},
    {"cpu.stat", R"(nr_periods (\d+))", "cgroup.cpu.periods", 1, kRising},
    {"cpu.stat", R"(nr_throttled (\d+))", "cgroup.cpu.throttled_periods", 1, kRising},
    {"cpu.stat", R"(throttled_time (\d+))", "cgroup.cpu.throttled_ns", 1, kRising},
    {"cpu.stat", R"(throttled_usec (\d+))", "cgroup.cpu.throttled_ns", 1000, kRising},
    {"cpu.max", R"(^(\d+))", "cgroup.cpu.quota_ns", 1000},
    {"cpu.max", R"( (\d+))", "cgroup.cpu.period_ns", 1000},
    {"cpu.cfs_quota_us", R"(^(\d+))", "cgroup.cpu.quota_ns", 1000},
    {"cpu.cfs_period_us", R"(^(\d+))", "cgroup.cpu.period_ns", 1000},
    {"memory.max", R"(^(\d+))", "cgroup.memory.limit_bytes"},
    {"memory.current", R"(^(\d+))", "cgroup.memory.used_bytes"},
    {"memory.limit_in_bytes", R"(^(\d+))", "cgroup.memory.limit_bytes"},
    {"memory.usage_in_bytes", R"(^(\d+))", "cgroup.memory.used_bytes"},
    {"GC.heap_info", R"(Metaspace +used (\d+)K)", "pools.metaspace.used_bytes", 1024},
    {"GC.heap_info", R"(class space +used (\d+)K)", "pools.class_space.used_bytes", 1024},
    {"GC.heap_info", R"(Metaspace +used .* committed (\d+)K)", "pools.metaspace.committed_bytes",
     1024},
    {"GC.heap_info", R"(class space +used .* committed (\d+)K)",
     "pools.class_space.committed_bytes", 1024},
    {"GC.heap_info", R"(class space +used .* reserved (\d+)K)", "pools.class_space.max_bytes",
     1024},
    // Without a class space there is one line; with it, the last of three is the sum.
    {kMetaspace, R"((?s)^.*Usage:.*[ \n](\d+) bytes (?:\([^)]*\) )?used.*Virtual space)",
     "pools.metaspace.used_bytes"},
    {kMetaspace, R"(\n +Class: .*?(\d+) bytes (?:\([^)]*\) )?used)",
     "pools.class_space.used_bytes"},
    {"Compiler.codecache", R"((?m)^Code(?:Heap '[^']*'|Cache): size=\d+Kb used=(\d+)Kb)",
     "pools.code_cache.used_bytes", 1024},
    {"Compiler.codecache", R"((?m)^Code(?:Heap '[^']*'|Cache): size=(\d+)Kb used)",
     "pools.code_cache.max_bytes", 1024},
    {"Compiler.codecache", R"((?m)full_count=(\d+))", "pools.code_cache.times_full", 1, kRising},
    {"Compiler.codecache", R"([Cc]ompilation: disabled \(not enough)",
     "pools.code_cache.stops_compiler"},
    {"Compiler.codecache", R"('non-nmethods': size=\d+Kb used=(\d+)Kb)",
     "pools.code_stubs.used_bytes", 1024},
    {"Compiler.codecache", R"('non-nmethods': size=(\d+)Kb)", "pools.code_stubs.max_bytes", 1024},
    {"Compiler.codecache", R"('profiled nmethods': size=\d+Kb used=(\d+)Kb)",
     "pools.code_profiled.used_bytes", 1024},
    {"Compiler.codecache", R"('profiled nmethods': size=(\d+)Kb)", "pools.code_profiled.max_bytes",
     1024},
    {"Compiler.codecache", R"('non-profiled nmethods': size=\d+Kb used=(\d+)Kb)",
     "pools.code_optimised.used_bytes", 1024},
    {"Compiler.codecache", R"('non-profiled nmethods': size=(\d+)Kb)",
     "pools.code_optimised.max_bytes", 1024},
    {kMetaspace,
     R"((?s)^.*Virtual space:.*(?:Both:|[Ss]pace:) +\d+ bytes reserved, +(\d+) bytes \([^)]*\) committed)",
     "pools.metaspace.committed_bytes"},
    {kMetaspace, R"(\n +Class space: +\d+ bytes reserved, +(\d+) bytes)",
     "pools.class_space.committed_bytes"},
    {kMetaspace, R"(\n +Class space: +(\d+) bytes reserved)", "pools.class_space.max_bytes"},
};

}  // namespace

void ApplyReport(const std::string& name, const std::string& text, CounterHistory& counters) {
  for (const Rule& rule : kRules) {
    if (name != rule.report) continue;
    if (rule.pattern.NumberOfCapturingGroups() == 0) {
      counters.SetOwn(rule.counter, RE2::PartialMatch(text, rule.pattern) ? 1 : 0);
      continue;
    }
    std::optional<int64_t> sum;
    re2::StringPiece rest(text);
    for (int64_t number = 0;
         RE2::FindAndConsume(&rest, rule.pattern, &number) && number < kUnlimited / rule.scale;) {
      sum = std::min(kUnlimited, sum.value_or(0) + number * rule.scale);
      if (rule.pattern.pattern().find("(?m)") != 0) break;
    }
    // A limit can be lifted, but the two kinds of cpu.stat must not erase each other's figures.
    if (sum || rule.variability != kRising) counters.SetOwn(rule.counter, sum, rule.variability);
  }
}

}  // namespace jvmtap::daemon

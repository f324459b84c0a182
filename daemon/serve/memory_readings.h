// How the calls of MemoryService get a JVM's figures.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "daemon/jvm/jvm.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// Has the agent carry out a task, and gives its output. The JVM's mutex must not be held.
absl::StatusOr<std::string> AskAboutMemory(Jvm& jvm, wire::v1::MemoryTask task,
                                           uint32_t seconds = 0);

// The rest need the JVM's mutex.

// The figures as of a time on the JVM's clock. History keeps fewer of them than the newest has.
absl::StatusOr<v1::Baseline> MemoryAt(Jvm& jvm, int64_t time_ns);

// The earliest time that MemoryAt has whole figures for.
int64_t EarliestMemoryNs(const Jvm& jvm);

// Why the summary is not being renewed; empty if it is.
std::string WhyNoFreshSummary(const Jvm& jvm);

// Fills in the container, the growth, the time left and the range.
void DescribeMemoryGrowth(const Jvm& jvm, Interval range, v1::GetMemoryResponse& reply);

}  // namespace jvmtap::daemon

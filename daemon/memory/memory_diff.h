// What has changed from one reading of memory to another.
#pragma once

#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// A row or category that one side lacks counts as zero there.
v1::ResidentMemory ResidentChange(const v1::ResidentMemory& before,
                                  const v1::ResidentMemory& after);
v1::MemorySummary SummaryChange(const v1::MemorySummary& before, const v1::MemorySummary& after);

// The part of a baseline's detail that the query asks for.
v1::MemoryDetail SelectDetail(const v1::MemoryDetail& detail, const v1::DetailQuery& query);
// The same for the sites and classes that have changed. A list that one side lacks is left empty.
v1::MemoryDetail DetailChange(const v1::MemoryDetail& before, const v1::MemoryDetail& after,
                              const v1::DetailQuery& query);

}  // namespace jvmtap::daemon

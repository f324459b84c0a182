// Sampled allocations by site, and how they are kept among a JVM's documents. Not thread-safe.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "daemon/series/documents.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::daemon {

// Adds the figures of `part`, whatever its stack.
void AddSiteFigures(const v1::AllocationSite& part, v1::AllocationSite& sum);

// Puts the sites in the profile, in its order. `name(i, site)` gives the site at index i its stack
// and class. Those that matter least are summed up in one without a stack, to bound the profile.
void FillProfile(const std::vector<v1::AllocationSite>& sites,
                 const std::function<void(size_t, v1::AllocationSite&)>& name,
                 v1::AllocationProfile& profile);

void SaveProfile(const v1::AllocationProfile& profile, Documents& documents);
std::optional<v1::AllocationProfile> LoadProfile(v1::AllocationKind kind,
                                                 const Documents& documents);

}  // namespace jvmtap::daemon

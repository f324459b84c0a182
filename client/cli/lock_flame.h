// The answer to a query about locks as a flame graph.
#pragma once

#include "client/client.h"
#include "client/render/report.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::cli {

// For the dashboard. As in the folded format, keys that are not stacks become the outermost frames.
absl::StatusOr<std::string> FlameJson(const Client& client, const v1::QueryLocksRequest& request);

// Puts the answer's rows in `stacks`, for the folded format, and returns the rest of it.
absl::StatusOr<v1::QueryLocksResponse> QueryStacks(const Client& client,
                                                   const v1::QueryLocksRequest& request,
                                                   render::Table& stacks);

// What the folded format would list, as a page that needs no other file.
std::string FlamePage(const render::Report& report);

}  // namespace jvmtap::cli

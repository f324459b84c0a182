// The answer to a query about locks as a flame graph.
#pragma once

#include "client/dashboard/flame_tree.h"
#include "client/render/report.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::cli {

// As in the folded format, keys that are not stacks become the outermost frames.
void AddLocksToFlame(const v1::QueryLocksRequest& request, const v1::QueryLocksResponse& reply,
                     dashboard::FlameTree& tree);

// What the folded format would list, as a page that needs no other file.
std::string FlamePage(const render::Report& report);

}  // namespace jvmtap::cli

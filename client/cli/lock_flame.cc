#include "client/cli/lock_flame.h"

#include "client/cli/lock_keys.h"

namespace jvmtap::cli {

void AddLocksToFlame(const v1::QueryLocksRequest& request, const v1::QueryLocksResponse& reply,
                     dashboard::FlameTree& tree) {
  for (const v1::LockRow& row : reply.rows()) {
    std::vector<render::Cell> cells;
    for (const int key : request.group_by())
      cells.push_back(KeyCell(static_cast<v1::LockKey>(key), row));
    tree.Add(render::FoldedFrames(std::move(cells)), row.total_ns());
  }
}

std::string FlamePage(const render::Report& report) {
  dashboard::FlameTree tree;
  for (const std::vector<render::Cell>& row : report.table.rows)
    tree.Add(render::FoldedFrames(row), std::get<int64_t>(row.front()));
  return tree.Html(report.text.substr(0, report.text.find('\n')), report.notes);
}

}  // namespace jvmtap::cli

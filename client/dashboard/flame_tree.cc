#include "client/dashboard/flame_tree.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/dashboard/assets.h"
#include "client/dashboard/json.h"

namespace jvmtap::dashboard {

void FlameTree::Add(const std::vector<std::string>& frames, int64_t weight) {
  if (weight <= 0) return;
  std::vector<NameIndex> path = {0};
  path.reserve(frames.size() + 1);
  for (const std::string& frame : frames) {
    const auto [entry, is_new] = indices_.try_emplace(frame, names_.size());
    if (is_new) names_.push_back(frame);
    path.push_back(entry->second);
  }
  stacks_.emplace_back(std::move(path), weight);
}

std::string FlameTree::Json() const {
  auto stacks = stacks_;
  std::ranges::sort(stacks, [&](const auto& a, const auto& b) {
    return std::ranges::lexicographical_compare(a.first, b.first, [&](NameIndex x, NameIndex y) {
      return x != y && names_[x] < names_[y];
    });
  });
  std::vector<int64_t> nodes = {0, 1, 0};
  // Where the nodes of the previous stack begin in `nodes`.
  std::vector<size_t> open = {0};
  for (const auto& [path, weight] : stacks) {
    size_t shared = 0;
    while (shared < std::min(open.size(), path.size()) && nodes[open[shared]] == path[shared])
      ++shared;
    open.resize(shared);
    for (size_t depth = shared; depth < path.size(); ++depth) {
      open.push_back(nodes.size());
      nodes.insert(nodes.end(), {path[depth], 0, 0});
    }
    for (const size_t node : open) {
      nodes[node + 1] = static_cast<int64_t>((nodes.size() - node) / 3);
      nodes[node + 2] += weight;
    }
  }
  return absl::StrCat(R"({"names":)", JsonStrings(names_), R"(,"nodes":[)",
                      absl::StrJoin(nodes, ","), "]}");
}

std::string FlameTree::Html(const std::string& title, const std::vector<std::string>& notes) const {
  return absl::StrCat(kFlamePageStart, R"({"title":)", JsonString(title), R"(,"notes":)",
                      JsonStrings(notes), R"(,"tree":)", Json(), "}", kFlamePageEnd);
}

}  // namespace jvmtap::dashboard

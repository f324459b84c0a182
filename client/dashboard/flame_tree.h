// Merges weighted stacks into a tree. As JSON it is a small fraction of the size of the stacks,
// which is what lets a browser open tens of thousands of them at once.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace jvmtap::dashboard {

class FlameTree {
 public:
  // `frames` are outermost first.
  void Add(const std::vector<std::string>& frames, int64_t weight);

  // {"names": [...], "nodes": [...]}, with three numbers for each node in preorder: the index of
  // its name, the size of its subtree, and its weight. Siblings are in the order of their names.
  std::string Json() const;
  // A page that needs no other file.
  std::string Html(const std::string& title, const std::vector<std::string>& notes) const;

 private:
  using NameIndex = uint32_t;

  absl::flat_hash_map<std::string, NameIndex> indices_;
  std::vector<std::string> names_ = {"all"};
  std::vector<std::pair<std::vector<NameIndex>, int64_t>> stacks_;
};

}  // namespace jvmtap::dashboard

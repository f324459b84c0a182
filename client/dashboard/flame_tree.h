// Weighted stacks, packed for the page to merge into a tree. As JSON they are a small fraction of
// their size as text, which is what lets a browser open tens of thousands of them at once.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace jvmtap::dashboard {

class FlameTree {
 public:
  using NameIndex = uint32_t;
  struct Stack {
    // Outermost first.
    std::vector<NameIndex> frames;
    int64_t weight;
  };

  NameIndex IndexOf(const std::string& name);
  // One without weight is left out.
  void Add(Stack stack);

  const std::vector<std::string>& names() const { return names_; }
  const std::vector<Stack>& stacks() const { return stacks_; }

  // {"names": [...], "stacks": [...]}, with the stacks in the order of their names. Each is its
  // weight, how many outer frames it shares with the one before, how many more it has, and the
  // indices of those frames' names.
  std::string Json() const;
  // A page that needs no other file.
  std::string Html(const std::string& title, const std::vector<std::string>& notes) const;

 private:
  absl::flat_hash_map<std::string, NameIndex> indices_;
  std::vector<std::string> names_;
  std::vector<Stack> stacks_;
};

}  // namespace jvmtap::dashboard

#include "client/dashboard/flame_tree.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/dashboard/assets.h"
#include "client/dashboard/json.h"

namespace jvmtap::dashboard {

FlameTree::NameIndex FlameTree::IndexOf(const std::string& name) {
  const auto [entry, is_new] = indices_.try_emplace(name, names_.size());
  if (is_new) names_.push_back(name);
  return entry->second;
}

void FlameTree::Add(Stack stack) {
  if (stack.weight > 0) stacks_.push_back(std::move(stack));
}

std::string FlameTree::Json() const {
  std::vector<std::pair<std::span<const NameIndex>, int64_t>> sorted;
  sorted.reserve(stacks_.size());
  for (const Stack& stack : stacks_) sorted.emplace_back(stack.frames, stack.weight);
  std::ranges::sort(sorted, [&](const auto& a, const auto& b) {
    const auto [x, y] = std::ranges::mismatch(a.first, b.first);
    return y != b.first.end() && (x == a.first.end() || names_[*x] < names_[*y]);
  });
  std::vector<std::string> items(names_.size());
  for (size_t index = 0; index < items.size(); ++index) items[index] = absl::StrCat(",", index);
  std::string json = absl::StrCat(R"({"names":)", JsonStrings(names_), R"(,"stacks":[)");
  std::span<const NameIndex> previous;
  const char* separator = "";
  for (const auto& [frames, weight] : sorted) {
    const size_t shared = std::ranges::mismatch(frames, previous).in1 - frames.begin();
    absl::StrAppend(&json, std::exchange(separator, ","), weight, ",", shared, ",",
                    frames.size() - shared);
    for (const NameIndex frame : frames.subspan(shared)) json += items[frame];
    previous = frames;
  }
  return json += "]}";
}

std::string FlameTree::Html(const std::string& title, const std::vector<std::string>& notes) const {
  return absl::StrCat(kFlamePageStart, R"({"title":)", JsonString(title), R"(,"notes":)",
                      JsonStrings(notes), R"(,"tree":)", Json(), "}", kFlamePageEnd);
}

}  // namespace jvmtap::dashboard

#include "daemon/memory/baselines.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxLabelBytes = 128;
constexpr size_t kMaxBaselines = 1000;

void Accumulate(const v1::MemoryCategory& part, int sign, v1::MemoryCategory& change) {
  change.set_name(part.name());
  change.set_reserved_bytes(change.reserved_bytes() + sign * part.reserved_bytes());
  change.set_committed_bytes(change.committed_bytes() + sign * part.committed_bytes());
}

}  // namespace

absl::Status Baselines::Add(const std::string& label, const v1::MemorySummary& summary) {
  if (label.empty() || label.size() > kMaxLabelBytes) {
    return absl::InvalidArgumentError("a baseline's label must have 1 to 128 bytes");
  }
  if (by_label_.size() == kMaxBaselines) {
    return absl::ResourceExhaustedError("this JVM already has 1,000 baselines, which is the limit");
  }
  if (!by_label_.emplace(label, summary).second) {
    return absl::AlreadyExistsError(
        absl::StrCat("there is already a baseline '", label, "': choose another label"));
  }
  return absl::OkStatus();
}

absl::Status Baselines::Diff(const std::string& label, const v1::MemorySummary& now,
                             v1::DiffMemoryResponse& diff) const {
  const auto found = by_label_.find(label);
  if (found == by_label_.end()) {
    const std::string labels = absl::StrJoin(
        by_label_, ", ", [](std::string* out, const auto& entry) { *out += entry.first; });
    return absl::NotFoundError(absl::StrCat("no baseline '", label.substr(0, kMaxLabelBytes), "': ",
                                            labels.empty()
                                                ? "take one with jvmtap memory baseline"
                                                : "there are " + labels.substr(0, 1000)));
  }
  const v1::MemorySummary& before = found->second;
  *diff.mutable_baseline() = before;
  Accumulate(now.total(), 1, *diff.mutable_total_change());
  Accumulate(before.total(), -1, *diff.mutable_total_change());
  std::map<std::string, v1::MemoryCategory> changes;
  for (const auto& category : now.categories()) Accumulate(category, 1, changes[category.name()]);
  for (const auto& category : before.categories())
    Accumulate(category, -1, changes[category.name()]);
  for (const auto& [name, change] : changes) *diff.add_changes() = change;
  std::stable_sort(diff.mutable_changes()->begin(), diff.mutable_changes()->end(),
                   [](const auto& a, const auto& b) {
                     return std::abs(a.committed_bytes()) > std::abs(b.committed_bytes());
                   });
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon

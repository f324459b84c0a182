#include "daemon/memory/memory_diff.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include "absl/strings/str_join.h"
#include "daemon/memory/report_text.h"

namespace jvmtap::daemon {
namespace {

using google::protobuf::RepeatedPtrField;

constexpr uint32_t kMaxDetailEntries = 2000;
// Three lists of this size fit in the 4 MB that gRPC clients accept.
constexpr size_t kMaxListBytes = 1200 << 10;

// Sets each int64 field of `change`, but for those that a side has left unset. A side may be null.
template <typename T>
void SubtractFigures(const T* before, const T* after, T& change) {
  const google::protobuf::Reflection& reflection = *T::GetReflection();
  for (int i = 0; i < T::descriptor()->field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = T::descriptor()->field(i);
    if (field->type() != google::protobuf::FieldDescriptor::TYPE_INT64) continue;
    const auto lacks = [&](const T* side) {
      return side != nullptr && field->has_presence() && !reflection.HasField(*side, field);
    };
    const auto value = [&](const T* side) {
      return side != nullptr ? reflection.GetInt64(*side, field) : 0;
    };
    reflection.SetInt64(&change, field, value(after) - value(before));
    if (lacks(before) || lacks(after)) reflection.ClearField(&change, field);
  }
}

// Subtracts the items that have the same key, in the order of the keys.
template <typename T, typename Key>
void SubtractItems(const RepeatedPtrField<T>& before, const RepeatedPtrField<T>& after, Key key,
                   RepeatedPtrField<T>& changes) {
  std::map<std::decay_t<std::invoke_result_t<Key, T>>, std::pair<const T*, const T*>> pairs;
  for (const T& item : before) pairs[std::invoke(key, item)].first = &item;
  for (const T& item : after) pairs[std::invoke(key, item)].second = &item;
  for (const auto& [unused, pair] : pairs) {
    T& change = *changes.Add();
    change = pair.second != nullptr ? *pair.second : *pair.first;
    SubtractFigures(pair.first, pair.second, change);
  }
}

// Moves the items that reach the threshold to `list`, as many as fit. `items` are in order.
template <typename T, typename Size>
int64_t KeepAboveThreshold(std::vector<T> items, Size size, const v1::DetailQuery& query,
                           RepeatedPtrField<T>& list) {
  const int64_t threshold = query.has_threshold_bytes() ? query.threshold_bytes() : 1024;
  const uint32_t limit =
      query.limit() == 0 ? kMaxDetailEntries : std::min(query.limit(), kMaxDetailEntries);
  size_t bytes = 0;
  for (T& item : items) {
    if (size(item) < threshold || static_cast<uint32_t>(list.size()) == limit) continue;
    bytes += item.ByteSizeLong();
    if (bytes > kMaxListBytes) break;
    *list.Add() = std::move(item);
  }
  return std::ssize(items) - list.size();
}

int64_t BoundedSum(int64_t a, int64_t b) { return std::clamp(a + b, -kLargestSize, kLargestSize); }

// With `before`, only those that changed.
int64_t SelectSites(const v1::MemoryDetail* before, const v1::MemoryDetail& after,
                    const v1::DetailQuery& query, RepeatedPtrField<v1::MemorySite>& list) {
  const bool merge = query.order() == v1::DETAIL_ORDER_SITE;
  std::map<std::tuple<v1::SiteKind, std::string, std::string>, v1::MemorySite> by_key;
  const auto sum_for = [&](const v1::MemorySite& site) -> v1::MemorySite& {
    const auto [at, is_new] = by_key.try_emplace(
        {site.kind(), absl::StrJoin(site.frames(), "\n"), merge ? "" : site.category()});
    v1::MemorySite& sum = at->second;
    sum.set_kind(site.kind());
    sum.set_category(is_new || sum.category() == site.category() ? site.category() : "several");
    if (is_new) *sum.mutable_frames() = site.frames();
    return sum;
  };
  for (const v1::MemorySite& site : after.sites()) {
    v1::MemorySite& sum = sum_for(site);
    sum.set_reserved_bytes(BoundedSum(sum.reserved_bytes(), site.reserved_bytes()));
    sum.set_committed_bytes(BoundedSum(sum.committed_bytes(), site.committed_bytes()));
    sum.set_count(BoundedSum(sum.count(), site.count()));
  }
  if (before != nullptr) {
    // Each side is summed by itself, so that the bound takes the same from both.
    for (const v1::MemorySite& site : before->sites()) {
      v1::MemorySite& sum = sum_for(site);
      sum.set_reserved_change_bytes(
          BoundedSum(sum.reserved_change_bytes(), -site.reserved_bytes()));
      sum.set_committed_change_bytes(
          BoundedSum(sum.committed_change_bytes(), -site.committed_bytes()));
      sum.set_count_change(BoundedSum(sum.count_change(), -site.count()));
    }
    for (auto& [key, sum] : by_key) {
      sum.set_reserved_change_bytes(sum.reserved_change_bytes() + sum.reserved_bytes());
      sum.set_committed_change_bytes(sum.committed_change_bytes() + sum.committed_bytes());
      sum.set_count_change(sum.count_change() + sum.count());
    }
  }
  const auto sizes = [&](const v1::MemorySite& site) {
    return before == nullptr ? std::pair(site.committed_bytes(), site.reserved_bytes())
                             : std::pair(std::abs(site.committed_change_bytes()),
                                         std::abs(site.reserved_change_bytes()));
  };
  const auto size = [&](const v1::MemorySite& site) {
    return std::max(sizes(site).first, sizes(site).second);
  };
  std::vector<v1::MemorySite> sites;
  for (auto& [key, site] : by_key) {
    if (before == nullptr || size(site) != 0 || site.count_change() != 0)
      sites.push_back(std::move(site));
  }
  if (!merge && query.order() != v1::DETAIL_ORDER_SITE_AND_CATEGORY)
    std::ranges::stable_sort(sites, std::greater(), sizes);
  return KeepAboveThreshold(std::move(sites), size, query, list);
}

int64_t SelectRegions(const v1::MemoryDetail& detail, const v1::DetailQuery& query,
                      RepeatedPtrField<v1::MemoryRegion>& list) {
  std::vector<v1::MemoryRegion> regions(detail.regions().begin(), detail.regions().end());
  if (query.order() == v1::DETAIL_ORDER_ADDRESS) {
    std::ranges::stable_sort(regions, {}, &v1::MemoryRegion::address);
  } else if (query.order() == v1::DETAIL_ORDER_UNSPECIFIED) {
    std::ranges::stable_sort(regions, std::greater(), &v1::MemoryRegion::committed_bytes);
  } else {
    std::ranges::stable_sort(regions, {}, [](const v1::MemoryRegion& region) {
      return absl::StrJoin(region.frames(), "\n") + "\t" + region.category();
    });
  }
  return KeepAboveThreshold(std::move(regions), std::mem_fn(&v1::MemoryRegion::reserved_bytes),
                            query, list);
}

int64_t SelectClasses(const v1::MemoryDetail* before, const v1::MemoryDetail& after,
                      const v1::DetailQuery& query, RepeatedPtrField<v1::ClassUse>& list) {
  std::map<std::string, v1::ClassUse> by_name;
  for (const v1::ClassUse& use : after.classes()) by_name[use.name()] = use;
  if (before != nullptr) {
    for (const v1::ClassUse& use : before->classes()) {
      v1::ClassUse& now = by_name[use.name()];
      now.set_name(use.name());
      now.set_instances_change(-use.instances());
      now.set_change_bytes(-use.bytes());
    }
  }
  std::vector<v1::ClassUse> classes;
  for (auto& [name, use] : by_name) {
    if (before != nullptr) {
      use.set_instances_change(use.instances_change() + use.instances());
      use.set_change_bytes(use.change_bytes() + use.bytes());
      if (use.change_bytes() == 0 && use.instances_change() == 0) continue;
    }
    classes.push_back(std::move(use));
  }
  const auto size = [&](const v1::ClassUse& use) {
    return before != nullptr ? std::abs(use.change_bytes()) : use.bytes();
  };
  std::ranges::stable_sort(classes, std::greater(), size);
  return KeepAboveThreshold(std::move(classes), size, query, list);
}

}  // namespace

v1::ResidentMemory ResidentChange(const v1::ResidentMemory& before,
                                  const v1::ResidentMemory& after) {
  v1::ResidentMemory change;
  SubtractFigures(&before, &after, change);
  SubtractItems(before.rows(), after.rows(), &v1::ResidentRow::use, *change.mutable_rows());
  return change;
}

v1::MemorySummary SummaryChange(const v1::MemorySummary& before, const v1::MemorySummary& after) {
  v1::MemorySummary change;
  SubtractFigures(&before, &after, change);
  SubtractFigures(&before.total(), &after.total(), *change.mutable_total());
  change.mutable_total()->set_name(after.total().name());
  SubtractItems(before.categories(), after.categories(), &v1::MemoryCategory::name,
                *change.mutable_categories());
  std::stable_sort(change.mutable_categories()->begin(), change.mutable_categories()->end(),
                   [](const auto& a, const auto& b) {
                     return std::abs(a.committed_bytes()) > std::abs(b.committed_bytes());
                   });
  return change;
}

v1::MemoryDetail SelectDetail(const v1::MemoryDetail& detail, const v1::DetailQuery& query) {
  v1::MemoryDetail selected;
  selected.set_omitted_sites(SelectSites(nullptr, detail, query, *selected.mutable_sites()));
  selected.set_omitted_regions(SelectRegions(detail, query, *selected.mutable_regions()));
  selected.set_omitted_classes(SelectClasses(nullptr, detail, query, *selected.mutable_classes()));
  return selected;
}

v1::MemoryDetail DetailChange(const v1::MemoryDetail& before, const v1::MemoryDetail& after,
                              const v1::DetailQuery& query) {
  v1::MemoryDetail change;
  if (!before.sites().empty() && !after.sites().empty())
    change.set_omitted_sites(SelectSites(&before, after, query, *change.mutable_sites()));
  if (!before.classes().empty() && !after.classes().empty())
    change.set_omitted_classes(SelectClasses(&before, after, query, *change.mutable_classes()));
  return change;
}

}  // namespace jvmtap::daemon

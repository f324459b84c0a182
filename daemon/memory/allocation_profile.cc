#include "daemon/memory/allocation_profile.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxProfileBytes = 1 << 20;

const char* ProfileKey(v1::AllocationKind kind) {
  return kind == v1::ALLOCATION_KIND_NATIVE ? "memory/allocations/native"
                                            : "memory/allocations/heap";
}

}  // namespace

void AddSiteFigures(const v1::AllocationSite& part, v1::AllocationSite& sum) {
  sum.set_samples(sum.samples() + part.samples());
  sum.set_allocated_bytes(sum.allocated_bytes() + part.allocated_bytes());
  sum.set_allocated_count(sum.allocated_count() + part.allocated_count());
  sum.set_live_bytes(sum.live_bytes() + part.live_bytes());
  sum.set_live_count(sum.live_count() + part.live_count());
  sum.set_promoted_bytes(sum.promoted_bytes() + part.promoted_bytes());
  if (part.has_retained_bytes())
    sum.set_retained_bytes(sum.retained_bytes() + part.retained_bytes());
}

void FillProfile(const std::vector<v1::AllocationSite>& sites,
                 const std::function<void(size_t, v1::AllocationSite&)>& name,
                 v1::AllocationProfile& profile) {
  v1::AllocationSite total;
  for (const v1::AllocationSite& site : sites) AddSiteFigures(site, total);
  std::vector<size_t> order(sites.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) {
    const auto share = [](int64_t part, int64_t whole) {
      return static_cast<double>(part) / static_cast<double>(whole + 1);
    };
    return std::max({share(sites[i].allocated_bytes(), total.allocated_bytes()),
                     share(sites[i].live_bytes(), total.live_bytes()),
                     share(sites[i].retained_bytes(), total.retained_bytes())});
  });
  v1::AllocationSite rest;
  size_t bytes = 0;
  for (const size_t i : order) {
    v1::AllocationSite site = sites[i];
    if (bytes < kMaxProfileBytes) name(i, site);
    if (site.has_stack()) {
      bytes += site.ByteSizeLong();
      *profile.add_sites() = std::move(site);
    } else {
      AddSiteFigures(site, rest);
    }
  }
  if (rest.samples() != 0) *profile.add_sites() = rest;
  const auto rank = [](const v1::AllocationSite& site) {
    return std::tuple(site.retained_bytes(), site.live_bytes(), site.allocated_bytes());
  };
  std::stable_sort(profile.mutable_sites()->pointer_begin(), profile.mutable_sites()->pointer_end(),
                   [&](const auto* a, const auto* b) { return rank(*a) > rank(*b); });
}

void SaveProfile(const v1::AllocationProfile& profile, Documents& documents) {
  documents.Put(ProfileKey(profile.kind()), profile.SerializeAsString());
}

std::optional<v1::AllocationProfile> LoadProfile(v1::AllocationKind kind,
                                                 const Documents& documents) {
  const std::string* encoded = documents.Find(ProfileKey(kind));
  v1::AllocationProfile profile;
  return encoded != nullptr && profile.ParseFromString(*encoded) ? std::optional(std::move(profile))
                                                                 : std::nullopt;
}

}  // namespace jvmtap::daemon

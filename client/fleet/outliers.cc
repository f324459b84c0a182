#include "client/fleet/outliers.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace jvmtap::fleet {
namespace {

constexpr size_t kFewestPeers = 3;

struct Norm {
  int64_t median;
  int64_t deviation;
};

Norm NormOf(std::vector<int64_t> values) {
  const int64_t median = Median(values);
  for (int64_t& value : values) value = std::abs(value - median);
  return {median, Median(values)};
}

}  // namespace

int64_t Median(std::vector<int64_t> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

void MarkOutliers(const std::string& figure, int64_t least_excess, v1::FleetReport& report) {
  std::vector<int64_t> all;
  std::map<std::string, std::vector<int64_t>> by_name;
  for (const v1::FleetMember& member : report.members()) {
    if (!member.figures().contains(figure)) continue;
    all.push_back(member.figures().at(figure));
    by_name[member.jvm().name()].push_back(all.back());
  }
  if (all.size() < kFewestPeers) return;
  const Norm of_all = NormOf(all);
  std::map<std::string, Norm> norms;
  for (const auto& [name, values] : by_name)
    norms[name] = values.size() < kFewestPeers ? of_all : NormOf(values);

  for (v1::FleetMember& member : *report.mutable_members()) {
    if (!member.figures().contains(figure)) continue;
    const Norm& norm = norms.at(member.jvm().name());
    const int64_t excess = member.figures().at(figure) - norm.median;
    if (excess > std::max({norm.median, 5 * norm.deviation, least_excess}))
      (*member.mutable_outliers())[figure] = norm.median;
  }
}

}  // namespace jvmtap::fleet

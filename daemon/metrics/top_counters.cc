#include "daemon/metrics/top_counters.h"

#include <algorithm>
#include <cmath>

namespace jvmtap::daemon {
namespace {

constexpr double kHalfLifeNs = 300e9;
// A newcomer must be this much hotter than the key that it replaces, or series would flap.
constexpr double kAdvantageOfShown = 2;
// Far longer than Prometheus looks back, so a key that returns afterwards is a new series.
constexpr int64_t kRememberedNs = 3'600'000'000'000;
constexpr size_t kRememberedPerShown = 8;

}  // namespace

void TopCounters::Add(const Amounts& increases, Amount rest, size_t limit, int64_t now_ns) {
  const double decay =
      std::exp2(static_cast<double>(std::exchange(last_ns_, now_ns) - now_ns) / kHalfLifeNs);
  std::erase_if(entries_, [&](const auto& entry) {
    return !entry.second.shown && now_ns - entry.second.last_shown_ns > kRememberedNs;
  });
  std::vector<std::pair<double, const std::string*>> ranking;
  for (auto& [key, entry] : entries_) {
    const auto increase = increases.find(key);
    entry.heat = entry.heat * decay +
                 static_cast<double>(increase != increases.end() ? increase->second.ns : 0);
    ranking.emplace_back(entry.heat * (entry.shown ? kAdvantageOfShown : 1), &key);
    entry.shown = false;
  }
  for (const auto& [key, increase] : increases) {
    if (key != other_key_ && !entries_.contains(key)) ranking.emplace_back(increase.ns, &key);
  }
  std::ranges::stable_sort(ranking, std::greater(), [](const auto& rank) { return rank.first; });

  size_t shown = 0;
  for (const auto& [rank, key] : ranking) {
    if (shown == limit) break;
    if (!entries_.contains(*key) && entries_.size() >= limit * kRememberedPerShown) continue;
    const auto [entry, is_new] = entries_.try_emplace(*key);
    if (is_new) entry->second.heat = rank;
    entry->second.shown = true;
    entry->second.last_shown_ns = now_ns;
    ++shown;
  }
  other_ += rest;
  for (const auto& [key, increase] : increases) {
    const auto entry = entries_.find(key);
    (entry != entries_.end() && entry->second.shown ? entry->second.total : other_) += increase;
  }
}

std::vector<std::pair<std::string, TopCounters::Amount>> TopCounters::Shown() const {
  std::vector<std::pair<std::string, Amount>> shown = {{other_key_, other_}};
  for (const auto& [key, entry] : entries_) {
    if (entry.shown) shown.emplace_back(key, entry.total);
  }
  return shown;
}

}  // namespace jvmtap::daemon

#include "daemon/counters/counter_history.h"

#include <algorithm>
#include <ranges>

#include "daemon/counters/secrets.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxOwn = 256;

}  // namespace

const v1::Counter* CounterReadings::Find(const std::string& name) const {
  const auto found = std::ranges::lower_bound(counters, name, {}, &v1::Counter::name);
  return found != counters.end() && found->name() == name ? &*found : nullptr;
}

void CounterHistory::SetPerfData(absl::StatusOr<std::vector<PerfCounter>> counters,
                                 std::string_view region) {
  perf_data_ = std::move(counters);
  region_ = region;
  ForgetLayout();
}

bool CounterHistory::RefreshPerfData(std::string_view region) {
  return perf_data_.ok() && !region_.empty() && RefreshNumbers(region, region_, *perf_data_);
}

void CounterHistory::HideSecrets() {
  if (perf_data_.ok()) MaskSecrets(*perf_data_);
  ForgetLayout();
}

void CounterHistory::SetOwn(const std::string& name, std::optional<int64_t> value,
                            v1::Variability variability) {
  const auto known = own_.find(name);
  if (value && known != own_.end() && known->second.variability == variability &&
      variability != v1::VARIABILITY_CONSTANT) {
    known->second.value = *value;
    return;
  }
  if (known == own_.end() && (!value || own_.size() >= kMaxOwn)) return;
  ForgetLayout();
  if (!value) return own_.erase(known);
  const v1::CounterUnit unit = name.ends_with("_bytes") ? v1::COUNTER_UNIT_BYTES
                               : name.ends_with("_ns")  ? v1::COUNTER_UNIT_NANOSECONDS
                                                        : v1::COUNTER_UNIT_NONE;
  own_[name] = {"jvmtap." + name, *value, unit, variability};
}

void CounterHistory::ForgetLayout() {
  placed_.clear();
  state_.reset();
}

void CounterHistory::ForEach(absl::FunctionRef<void(const PerfCounter&)> visit) const {
  if (perf_data_.ok()) std::ranges::for_each(*perf_data_, visit);
  for (const auto& [name, counter] : own_) visit(counter);
}

void CounterHistory::PlaceNumbers() {
  state_.reset();
  ForEach([&](const PerfCounter& counter) {
    const auto* number = std::get_if<int64_t>(&counter.value);
    if (number == nullptr || counter.variability == v1::VARIABILITY_CONSTANT) return;
    if (places_.size() == kMaxNumbers && !places_.contains(counter.name)) return;
    placed_.emplace_back(number, places_.try_emplace(counter.name, places_.size()).first->second);
  });
}

void CounterHistory::Record(int64_t now_ns) {
  Advance(now_ns);
  if (placed_.empty()) PlaceNumbers();
  newest_.time_ns = now_ns;
  newest_.numbers.assign(places_.size(), kAbsent);
  for (const auto& [number, place] : placed_) newest_.numbers[place] = *number;
  static_cast<CounterReading&>(At(now_ns)) = newest_;
}

CounterReading CounterHistory::ReadingAt(int64_t time_ns) const {
  if (time_ns >= newest_.time_ns && newest_.time_ns != 0) return newest_;
  CounterReading last;
  if (time_ns < start_ns()) return last;
  Timeline::Read(Buckets({INT64_MIN, std::min(time_ns, now_ns()) + 1}), 0,
                 [&](CounterReading reading) {
                   const bool is_older = reading.time_ns + kSecondNs < last.time_ns;
                   if (reading.time_ns <= time_ns) last.Absorb(std::move(reading));
                   return !is_older;
                 });
  return last;
}

int64_t CounterHistory::OldestTimeNs() const {
  if (newest_.time_ns == 0) return 0;
  const auto found_within = [&](int64_t seconds) {
    return ReadingAt(start_ns() + (kept_since() + seconds) * kSecondNs).time_ns;
  };
  // Mostly it is in the first second.
  int64_t enough = 1;
  while (found_within(enough) == 0) enough *= 2;
  return found_within(
      *std::ranges::partition_point(std::views::iota(enough / 2 + 1, enough + 1),
                                    [&](int64_t seconds) { return found_within(seconds) == 0; }));
}

std::optional<int64_t> CounterHistory::NumberIn(const CounterReading& reading,
                                                const std::string& name) const {
  const auto place = places_.find(name);
  if (place == places_.end() || place->second >= reading.numbers.size() ||
      reading.numbers[place->second] == kAbsent)
    return std::nullopt;
  return reading.numbers[place->second];
}

std::optional<int64_t> CounterHistory::OwnIn(const CounterReading& reading,
                                             const std::string& name) const {
  const auto own = own_.find(name);
  if (own == own_.end() || reading.time_ns == 0) return std::nullopt;
  return reading.time_ns == newest_.time_ns ? std::get<int64_t>(own->second.value)
                                            : NumberIn(reading, own->second.name);
}

CounterSeries CounterHistory::Series(Interval range, size_t points,
                                     absl::FunctionRef<bool(const std::string&)> wanted) const {
  CounterSeries series;
  for (const auto& [name, place] : places_) {
    if (wanted(name)) series.numbers[name];
  }
  const Interval buckets = Buckets(range);
  const int64_t step_ns = std::max(
      kSecondNs, Passed(buckets).length_ns() / static_cast<int64_t>(std::max<size_t>(points, 1)));
  int level = 0;
  while (level < kTopLevel && WidthAt(level + 1) * kSecondNs <= 3 * step_ns) ++level;
  // The last of each step, with only the numbers that are wanted.
  std::map<int64_t, CounterReading> steps;
  Timeline::Read(buckets, level, [&](const CounterReading& reading) {
    CounterReading& last = steps[(reading.time_ns - buckets.since_ns) / step_ns];
    if (reading.time_ns <= last.time_ns) return true;
    last = {reading.time_ns, {}};
    for (const auto& [name, numbers] : series.numbers)
      last.numbers.push_back(NumberIn(reading, name).value_or(kAbsent));
    return true;
  });
  for (const auto& [step, reading] : steps) {
    if (reading.time_ns == 0) continue;
    series.times_ns.push_back(reading.time_ns);
    auto number = reading.numbers.begin();
    for (auto& [name, numbers] : series.numbers) {
      numbers.push_back(*number != kAbsent ? std::optional(*number) : std::nullopt);
      ++number;
    }
  }
  return series;
}

CounterReadings CounterHistory::Read(Interval range,
                                     absl::FunctionRef<bool(const std::string&)> wanted) const {
  const CounterReading last = ReadingAt(range.until_ns);
  if (last.time_ns == 0) return {};
  CounterReading first = ReadingAt(range.since_ns);
  // Where older history has been dropped, a range begins at the oldest reading and not with the
  // JVM.
  if (first.time_ns == 0 && kept_since() != 0) first = ReadingAt(OldestTimeNs());
  const bool is_now = last.time_ns == newest_.time_ns;
  CounterReadings out{{first.time_ns != 0 ? first.time_ns : start_ns(), last.time_ns}, {}};
  const int64_t frequency =
      perf_data_.ok() ? NumberOf(*perf_data_, "sun.os.hrt.frequency").value_or(0) : 0;

  std::vector<const PerfCounter*> chosen;
  ForEach([&](const PerfCounter& counter) {
    if (wanted(counter.name)) chosen.push_back(&counter);
  });
  std::ranges::sort(chosen, {}, &PerfCounter::name);
  out.counters.reserve(chosen.size());
  const auto describe = [&](const PerfCounter& counter) {
    const bool is_constant = counter.variability == v1::VARIABILITY_CONSTANT;
    const auto* text = std::get_if<std::string>(&counter.value);
    const int64_t number = text != nullptr         ? kAbsent
                           : is_now || is_constant ? std::get<int64_t>(counter.value)
                                                   : NumberIn(last, counter.name).value_or(kAbsent);
    // Text has no history.
    if (number == kAbsent && !is_now && !is_constant) return;
    v1::Counter& described = out.counters.emplace_back();
    described.set_name(counter.name);
    described.set_unit(counter.unit);
    described.set_variability(counter.variability);
    if (text != nullptr) return described.set_text(*text);
    described.set_number(number);

    const bool is_ticks = counter.unit == v1::COUNTER_UNIT_TICKS && frequency > 0;
    const auto scaled = [&](__int128_t value) {
      // Decades of nanoseconds, and yet a few can be summed.
      constexpr __int128_t kLargest = INT64_MAX / 8;
      return static_cast<int64_t>(
          std::clamp(is_ticks ? value * kSecondNs / frequency : value, -kLargest, kLargest));
    };
    if (is_ticks || counter.unit == v1::COUNTER_UNIT_NANOSECONDS) described.set_ns(scaled(number));
    std::optional<int64_t> before = NumberIn(first, counter.name);
    // A cgroup may be older than the JVM.
    if (first.time_ns == 0 && counter.variability == v1::VARIABILITY_MONOTONIC &&
        !counter.name.starts_with("jvmtap.cgroup."))
      before = 0;
    if (!before) return;
    described.set_change(scaled(__int128_t{number} - *before));
    if (out.covered.length_ns() > 0) {
      described.set_per_second(static_cast<double>(described.change()) * kSecondNs /
                               static_cast<double>(out.covered.length_ns()));
    }
  };
  for (const PerfCounter* counter : chosen) describe(*counter);
  return out;
}

}  // namespace jvmtap::daemon

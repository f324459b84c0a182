#include "daemon/counters/counter_history.h"

#include <algorithm>

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxReadings = 256;
constexpr size_t kMaxNumbers = 2048;
constexpr size_t kMaxOwn = 256;

}  // namespace

const v1::Counter* CounterReadings::Find(const std::string& name) const {
  const auto found = std::ranges::lower_bound(counters, name, {}, &v1::Counter::name);
  return found != counters.end() && found->name() == name ? &*found : nullptr;
}

CounterHistory::CounterHistory(int64_t start_ns)
    : start_ns_(start_ns), readings_(start_ns, kMaxReadings) {}

void CounterHistory::SetOwn(const std::string& name, std::optional<int64_t> value,
                            v1::Variability variability) {
  if (!value) {
    own_.erase(name);
  } else if (own_.size() < kMaxOwn || own_.contains(name)) {
    const v1::CounterUnit unit = name.ends_with("_bytes") ? v1::COUNTER_UNIT_BYTES
                                 : name.ends_with("_ns")  ? v1::COUNTER_UNIT_NANOSECONDS
                                                          : v1::COUNTER_UNIT_NONE;
    own_[name] = {"jvmtap." + name, *value, unit, variability};
  }
}

void CounterHistory::ForEach(absl::FunctionRef<void(const PerfCounter&)> visit) const {
  if (perf_data_.ok()) std::ranges::for_each(*perf_data_, visit);
  for (const auto& [name, counter] : own_) visit(counter);
}

void CounterHistory::Record(int64_t now_ns) {
  readings_.Advance(now_ns);
  Reading& reading = readings_.At(now_ns);
  reading.time_ns = now_ns;
  reading.numbers.assign(places_.size(), kAbsent);
  ForEach([&](const PerfCounter& counter) {
    const auto* number = std::get_if<int64_t>(&counter.value);
    if (number == nullptr || counter.variability == v1::VARIABILITY_CONSTANT) return;
    if (places_.size() == kMaxNumbers && !places_.contains(counter.name)) return;
    const size_t place = places_.try_emplace(counter.name, places_.size()).first->second;
    reading.numbers.resize(places_.size(), kAbsent);
    reading.numbers[place] = *number;
  });
}

const CounterHistory::Reading* CounterHistory::ReadingAt(int64_t time_ns) const {
  const auto buckets = readings_.buckets();
  for (size_t i = readings_.IndexAt(time_ns) + 1; i-- > 0;) {
    if (!buckets[i].numbers.empty() && buckets[i].time_ns <= time_ns) return &buckets[i];
  }
  return nullptr;
}

std::optional<int64_t> CounterHistory::NumberIn(const Reading& reading,
                                                const std::string& name) const {
  const auto place = places_.find(name);
  if (place == places_.end() || place->second >= reading.numbers.size() ||
      reading.numbers[place->second] == kAbsent)
    return std::nullopt;
  return reading.numbers[place->second];
}

CounterSeries CounterHistory::Series(Interval range, size_t points,
                                     absl::FunctionRef<bool(const std::string&)> wanted) const {
  CounterSeries series;
  for (const auto& [name, place] : places_) {
    if (wanted(name)) series.numbers[name];
  }
  const int64_t step_ns = readings_.Covered(range).length_ns() / static_cast<int64_t>(points);
  for (const Reading& reading : readings_.Overlapping(range)) {
    if (reading.numbers.empty() ||
        (!series.times_ns.empty() && reading.time_ns - series.times_ns.back() < step_ns))
      continue;
    series.times_ns.push_back(reading.time_ns);
    for (auto& [name, numbers] : series.numbers) numbers.push_back(NumberIn(reading, name));
  }
  return series;
}

CounterReadings CounterHistory::Read(Interval range,
                                     absl::FunctionRef<bool(const std::string&)> wanted) const {
  const Reading* first = ReadingAt(range.since_ns);
  const Reading* last = ReadingAt(range.until_ns);
  if (last == nullptr) return {};
  const bool is_now = last == ReadingAt(INT64_MAX);
  CounterReadings out{{first != nullptr ? first->time_ns : start_ns_, last->time_ns}, {}};
  const int64_t frequency =
      perf_data_.ok() ? NumberOf(*perf_data_, "sun.os.hrt.frequency").value_or(0) : 0;

  ForEach([&](const PerfCounter& counter) {
    if (!wanted(counter.name)) return;
    const bool is_constant = counter.variability == v1::VARIABILITY_CONSTANT;
    const auto* text = std::get_if<std::string>(&counter.value);
    const std::optional<int64_t> number = text != nullptr         ? std::nullopt
                                          : is_now || is_constant ? std::get<int64_t>(counter.value)
                                                                  : NumberIn(*last, counter.name);
    // Text has no history.
    if (!number && (text == nullptr || !(is_now || is_constant))) return;
    v1::Counter& described = out.counters.emplace_back();
    described.set_name(counter.name);
    described.set_unit(counter.unit);
    described.set_variability(counter.variability);
    if (!number) return described.set_text(*text);
    described.set_number(*number);

    const bool is_ticks = counter.unit == v1::COUNTER_UNIT_TICKS && frequency > 0;
    const auto scaled = [&](__int128_t value) {
      return static_cast<int64_t>(is_ticks ? value * kSecondNs / frequency : value);
    };
    if (is_ticks || counter.unit == v1::COUNTER_UNIT_NANOSECONDS) described.set_ns(scaled(*number));
    std::optional<int64_t> before =
        first != nullptr ? NumberIn(*first, counter.name) : std::nullopt;
    // A cgroup may be older than the JVM.
    if (first == nullptr && counter.variability == v1::VARIABILITY_MONOTONIC &&
        !counter.name.starts_with("jvmtap.cgroup."))
      before = 0;
    if (!before) return;
    described.set_change(scaled(__int128_t{*number} - *before));
    if (out.covered.length_ns() > 0) {
      described.set_per_second(static_cast<double>(described.change()) * kSecondNs /
                               static_cast<double>(out.covered.length_ns()));
    }
  });
  std::ranges::sort(out.counters, {}, &v1::Counter::name);
  return out;
}

}  // namespace jvmtap::daemon

// How a CounterHistory is saved and restored.
#include "daemon/counters/counter_history.h"
#include "daemon/series/stored_forms.h"

namespace jvmtap::daemon {

Row CounterHistory::Encode(const CounterReading& reading) {
  store::v1::Reading stored;
  stored.set_time_ns(reading.time_ns);
  stored.mutable_numbers()->Assign(reading.numbers.begin(), reading.numbers.end());
  return ToRow(stored);
}

CounterReading CounterHistory::Decode(const Row& row) const {
  const auto stored = ParseStored<store::v1::Reading>(row.data);
  CheckStored(stored.time_ns() >= 0 && stored.time_ns() <= INT64_MAX / 2);
  return {stored.time_ns(), {stored.numbers().begin(), stored.numbers().end()}};
}

Row CounterHistory::State() {
  // With no places left, the state also has numbers that vary.
  if (state_ && places_.size() < kMaxNumbers && !placed_.empty()) return *state_;
  store::v1::Counters state;
  for (size_t i = 0; i < places_.size(); ++i) state.add_places();
  for (const auto& [name, place] : places_) state.set_places(static_cast<int>(place), name);
  ForEach([&](const PerfCounter& counter) {
    v1::Counter& stored = *state.add_counters();
    stored.set_name(counter.name);
    stored.set_unit(counter.unit);
    stored.set_variability(counter.variability);
    if (const auto* text = std::get_if<std::string>(&counter.value)) return stored.set_text(*text);
    stored.set_number(places_.contains(counter.name) ? 0 : std::get<int64_t>(counter.value));
  });
  state.set_no_perf_data(std::string(perf_data_.status().message()));
  return state_.emplace(ToRow(state));
}

void CounterHistory::Restore(const Row& state) {
  const auto stored = ParseStored<store::v1::Counters>(state.data);
  for (const std::string& name : stored.places())
    CheckStored(places_.try_emplace(name, places_.size()).second);
  newest_ = ReadingAt(INT64_MAX);
  constexpr std::string_view kOwn = "jvmtap.";
  std::vector<PerfCounter> perf_data;
  for (const v1::Counter& counter : stored.counters()) {
    const std::optional<int64_t> number =
        places_.contains(counter.name()) ? NumberIn(newest_, counter.name()) : counter.number();
    if (!number) continue;
    PerfCounter& restored = counter.name().starts_with(kOwn)
                                ? own_[counter.name().substr(kOwn.size())]
                                : perf_data.emplace_back();
    restored = {counter.name(), *number, counter.unit(), counter.variability()};
    if (counter.has_text()) restored.value = counter.text();
  }
  SetPerfData(std::move(perf_data));
  if (!stored.no_perf_data().empty()) perf_data_ = absl::UnavailableError(stored.no_perf_data());
}

void CounterHistory::Continue(CounterHistory& earlier) {
  Restore(earlier.State());
  unsaved() = earlier.unsaved();
}

}  // namespace jvmtap::daemon

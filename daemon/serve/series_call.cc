#include <cmath>

#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"
#include "jvmtap/v1/series.pb.h"

namespace jvmtap::daemon {
namespace {

constexpr uint32_t kMaxPoints = 4000;

using NumberSeries = std::vector<std::optional<int64_t>>;

// `read_ns` is when each number was read. `scale` turns the numbers into the series' unit.
void FillSeries(const NumberSeries& read_ns, const NumberSeries& numbers, double scale,
                v1::Series& series) {
  double value = NAN;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] && !series.is_rate()) {
      value = static_cast<double>(*numbers[i]);
    } else if (!numbers[i] || i == 0 || !numbers[i - 1] || !read_ns[i] || !read_ns[i - 1]) {
      value = NAN;
    } else if (read_ns[i] != read_ns[i - 1]) {
      // Otherwise there has been no new reading, and the last rate stands.
      value = (static_cast<double>(*numbers[i]) - static_cast<double>(*numbers[i - 1])) *
              kSecondNs / (static_cast<double>(*read_ns[i]) - static_cast<double>(*read_ns[i - 1]));
    }
    series.add_values(value * scale);
  }
}

absl::Status GetSeries(Jvm& jvm, const v1::GetSeriesRequest& request,
                       v1::GetSeriesResponse& reply) {
  if (request.globs().empty())
    return absl::InvalidArgumentError("name at least one counter or pattern");
  if (request.points() > kMaxPoints)
    return absl::InvalidArgumentError("a series has at most 4,000 points");
  const absl::MutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> range = ToInterval(jvm, request.range());
  if (!range.ok()) return range.status();
  const auto wanted = [&](const std::string& name) { return MatchesAny(request.globs(), name); };
  const std::string read_at = std::string("jvmtap.") + kProcessReadAtCounter;
  const CounterSeries found =
      jvm.counters.Series(*range, request.points() != 0 ? request.points() : 300,
                          [&](const std::string& name) { return name == read_at || wanted(name); });
  const NumberSeries recorded_ns(found.times_ns.begin(), found.times_ns.end());
  const CounterReadings now = jvm.counters.Read({INT64_MAX, INT64_MAX}, wanted);

  *reply.mutable_jvm() = jvm.Describe();
  for (const int64_t time_ns : found.times_ns)
    reply.add_times_ms(jvm.ToWallNs(time_ns) / 1'000'000);
  for (const auto& [name, numbers] : found.numbers) {
    const v1::Counter* counter = now.Find(name);
    if (counter == nullptr) continue;
    v1::Series& series = *reply.add_series();
    series.set_name(name);
    series.set_unit(counter->has_ns() ? v1::COUNTER_UNIT_NANOSECONDS : counter->unit());
    series.set_is_rate(counter->variability() == v1::VARIABILITY_MONOTONIC);
    const bool is_scaled = counter->has_ns() && counter->number() != 0;
    const bool is_reported =
        found.numbers.contains(read_at) &&
        (name.starts_with("jvmtap.process.") || name.starts_with("jvmtap.cgroup."));
    FillSeries(
        is_reported ? found.numbers.at(read_at) : recorded_ns, numbers,
        is_scaled ? static_cast<double>(counter->ns()) / static_cast<double>(counter->number()) : 1,
        series);
  }
  return absl::OkStatus();
}

}  // namespace

void AddSeriesCall(Registry& registry, Calls& calls) { AddJvmCall(registry, calls, GetSeries); }

}  // namespace jvmtap::daemon

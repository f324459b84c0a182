// One JVM's counters now, and their numbers over time. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "daemon/counters/perf_data.h"
#include "daemon/series/timeline.h"
#include "jvmtap/v1/counters.pb.h"

namespace jvmtap::daemon {

// When the counters process.* and cgroup.* were read, which is less often than they are recorded.
inline constexpr char kProcessReadAtCounter[] = "process.read_at_uptime_ns";

struct CounterReadings {
  // Null if there is none of that name.
  const v1::Counter* Find(const std::string& name) const;

  // From one reading to another.
  Interval covered;
  // Sorted by name.
  std::vector<v1::Counter> counters;
};

// Some counters' numbers at some times.
struct CounterSeries {
  // Oldest first.
  std::vector<int64_t> times_ns;
  // By full name, one for each time; empty where the counter was absent.
  std::map<std::string, std::vector<std::optional<int64_t>>> numbers;
};

struct CounterReading {
  void Absorb(CounterReading&& other) {
    if (other.time_ns > time_ns) *this = std::move(other);
  }

  // 0 if there is none.
  int64_t time_ns = 0;
  // By place.
  std::vector<int64_t> numbers;
};

class CounterHistory final : public Timeline<CounterReading> {
 public:
  explicit CounterHistory(int64_t start_ns) : Timeline(start_ns, 256) {}

  // `region` is what they were parsed from.
  void SetPerfData(absl::StatusOr<std::vector<PerfCounter>> counters, std::string_view region = {});
  // Takes in a region that differs from the last one only in its numbers, as most do. Any other
  // must go to SetPerfData.
  bool RefreshPerfData(std::string_view region);
  // In the perf data that it has now.
  void HideSecrets();
  // One of jvmtap's own, by its name after "jvmtap.", whose ending gives its unit. With no value
  // it ceases to exist.
  void SetOwn(const std::string& name, std::optional<int64_t> value,
              v1::Variability variability = v1::VARIABILITY_VARIABLE);
  // Keeps the present numbers as those of this time.
  void Record(int64_t now_ns);

  const absl::StatusOr<std::vector<PerfCounter>>& perf_data() const { return perf_data_; }
  // Of the oldest reading that is kept; 0 if there is none.
  int64_t OldestTimeNs() const;
  // The last at or before a time, if there is one.
  CounterReading ReadingAt(int64_t time_ns) const;
  // One that SetOwn has given, as of a reading; for the newest, as it is now.
  std::optional<int64_t> OwnIn(const CounterReading& reading, const std::string& name) const;
  CounterReadings Read(Interval range, absl::FunctionRef<bool(const std::string&)> wanted) const;
  // The readings in a range, about `points` of them if there are more. Constants have no series.
  CounterSeries Series(Interval range, size_t points,
                       absl::FunctionRef<bool(const std::string&)> wanted) const;

  Row State() override;
  void Restore(const Row& state) override;
  // Goes on from another history of the same JVM and start, whose archive is to become this one's.
  void Continue(CounterHistory& earlier);

 private:
  static constexpr int64_t kAbsent = INT64_MIN;
  static constexpr size_t kMaxNumbers = 2048;

  Row Encode(const CounterReading& reading) override;
  CounterReading Decode(const Row& row) const override;
  void ForEach(absl::FunctionRef<void(const PerfCounter&)> visit) const;
  // The counters, or anything about them but the numbers that have a history, have changed.
  void ForgetLayout();
  void PlaceNumbers();
  std::optional<int64_t> NumberIn(const CounterReading& reading, const std::string& name) const;

  absl::StatusOr<std::vector<PerfCounter>> perf_data_ =
      absl::UnavailableError("none has arrived yet");
  std::string region_;
  absl::node_hash_map<std::string, PerfCounter> own_;
  absl::flat_hash_map<std::string, size_t> places_;
  CounterReading newest_;
  // Each number that has a history, and its place. Empty until the next Record if it is not known.
  std::vector<std::pair<const int64_t*, size_t>> placed_;
  // What State gave, while that holds.
  std::optional<Row> state_;
};

}  // namespace jvmtap::daemon

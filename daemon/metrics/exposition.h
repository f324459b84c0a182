// Prometheus's text format. Not thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "jvmtap/v1/jvm.pb.h"

namespace jvmtap::daemon {

struct Family {
  std::string_view name;
  // "counter", "gauge", "histogram" or "summary".
  std::string_view type;
  std::string_view help;
};

// Such as `,pool="Metaspace"`. Several are joined by concatenation.
std::string Label(std::string_view name, std::string_view value);

inline double Seconds(int64_t ns) { return static_cast<double>(ns) / 1e9; }

struct Histogram {
  static constexpr std::array kBoundsSeconds = {0.0001, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                                0.1,    0.25,  0.5,    1.0,   2.5,  10.0};

  Histogram() = default;
  Histogram(const v1::Histogram& bins, int64_t sum_ns) { Add(bins, sum_ns); }

  void Add(const v1::Histogram& bins, int64_t sum_ns);

  // Not cumulative. The last is of those beyond every bound.
  std::array<double, kBoundsSeconds.size() + 1> counts{};
  int64_t total_ns = 0;
};

// The series of one scrape, gathered by family as the format demands.
class Exposition {
 public:
  // `name` is the family's with `suffix`, and the labels are `first` and `more` together.
  void Add(const Family& family, std::string_view suffix, std::string_view first,
           std::string_view more, double value);
  std::string Text() const;

 private:
  std::vector<std::string> families_;
  absl::flat_hash_map<std::string_view, size_t> places_;
};

// Adds one JVM's series with its labels, up to a limit. What comes first is kept.
class JvmSeries {
 public:
  JvmSeries(Exposition& out, const v1::Jvm& jvm, size_t limit);
  JvmSeries(const JvmSeries&) = delete;
  // Adds the count of those that did not fit.
  ~JvmSeries();

  // What is not known has no series.
  void Add(const Family& family, std::optional<double> value, std::string_view labels = "");
  void AddSummary(const Family& family, double count, double sum, std::string_view labels);
  void AddHistogram(const Family& family, const Histogram& histogram);

  size_t room() const { return room_; }

 private:
  bool Take(size_t count);

  Exposition& out_;
  std::string labels_;
  size_t room_;
  size_t dropped_ = 0;
};

}  // namespace jvmtap::daemon

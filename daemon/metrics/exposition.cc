#include "daemon/metrics/exposition.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "proto/printable.h"

namespace jvmtap::daemon {
namespace {

std::string ShortestDecimal(double value) {
  std::array<char, 400> text;
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr};
}

// An agent's label must be a valid name that neither a series nor Prometheus itself uses.
std::string LabelName(std::string key) {
  static const std::set<std::string_view> kTaken = {
      "agent_version", "area",  "category", "cause",  "gc",       "instance",   "java",
      "job",           "jvm",   "jvm_id",   "kind",   "le",       "lock_class", "mode",
      "operation",     "owner", "pid",      "pool",   "quantile", "reason",     "runtime",
      "space",         "state", "vendor",   "version"};
  std::ranges::replace_if(key, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return key.empty() || !absl::ascii_isalpha(key[0]) || kTaken.contains(key) ? "label_" + key : key;
}

}  // namespace

std::string Label(std::string_view name, std::string_view value) {
  std::string label = ",";
  label.append(name).append("=\"");
  // The format has no escape for other control characters, and people read it with curl.
  for (const char c : Printable(value, '\n')) {
    if (c == '\\' || c == '"' || c == '\n') label += '\\';
    label += c == '\n' ? 'n' : c;
  }
  return label += '"';
}

void Histogram::Add(const v1::Histogram& bins, int64_t sum_ns) {
  total_ns += sum_ns;
  for (int i = 0; i < bins.counts_size(); ++i) {
    const auto* bound = std::ranges::lower_bound(kBoundsSeconds, Seconds(bins.middles_ns(i)));
    counts[bound - kBoundsSeconds.begin()] += bins.counts(i);
  }
}

void Exposition::Add(const Family& family, std::string_view suffix, std::string_view first,
                     std::string_view more, double value) {
  const auto [place, is_new] = places_.try_emplace(family.name, families_.size());
  if (is_new) {
    std::string& head = families_.emplace_back("# HELP ");
    head.append(family.name).append(" ").append(family.help).append("\n# TYPE ");
    head.append(family.name).append(" ").append(family.type).append("\n");
  }
  std::string& text = families_[place->second];
  text.append(family.name).append(suffix);
  if (!first.empty()) text.append("{").append(first.substr(1)).append(more).append("}");
  text.append(" ").append(ShortestDecimal(value)).append("\n");
}

std::string Exposition::Text() const { return absl::StrJoin(families_, ""); }

JvmSeries::JvmSeries(Exposition& out, const v1::Jvm& jvm, size_t limit)
    : out_(out),
      labels_(Label("jvm", jvm.name()) + Label("jvm_id", jvm.id().substr(0, 8))),
      room_(limit - 1) {
  // In order, so that the same one wins every time where two keys give one name.
  std::set<std::string> names;
  for (const auto& [key, value] :
       std::map<std::string, std::string>(jvm.labels().begin(), jvm.labels().end())) {
    if (const auto [name, is_new] = names.insert(LabelName(key)); is_new)
      labels_ += Label(*name, value);
  }
}

JvmSeries::~JvmSeries() {
  out_.Add({"jvmtap_series_dropped", "gauge", "Series of this JVM that --max-series left out."}, "",
           labels_, "", static_cast<double>(dropped_));
}

bool JvmSeries::Take(size_t count) {
  const bool fits = count <= room_;
  room_ -= fits ? count : 0;
  dropped_ += fits ? 0 : count;
  return fits;
}

void JvmSeries::Add(const Family& family, std::optional<double> value, std::string_view labels) {
  if (value && Take(1)) out_.Add(family, "", labels_, labels, *value);
}

void JvmSeries::AddSummary(const Family& family, double count, double sum,
                           std::string_view labels) {
  if (!Take(2)) return;
  out_.Add(family, "_count", labels_, labels, count);
  out_.Add(family, "_sum", labels_, labels, sum);
}

void JvmSeries::AddHistogram(const Family& family, const Histogram& histogram) {
  if (!Take(histogram.counts.size() + 2)) return;
  double count = 0;
  for (size_t i = 0; i < histogram.counts.size(); ++i) {
    count += histogram.counts[i];
    const bool is_last = i == Histogram::kBoundsSeconds.size();
    out_.Add(family, "_bucket", labels_,
             Label("le", is_last ? "+Inf" : ShortestDecimal(Histogram::kBoundsSeconds[i])),
             std::round(count));
  }
  out_.Add(family, "_count", labels_, "", std::round(count));
  out_.Add(family, "_sum", labels_, "", Seconds(histogram.total_ns));
}

}  // namespace jvmtap::daemon

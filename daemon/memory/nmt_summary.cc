#include "daemon/memory/nmt_summary.h"

#include <re2/re2.h>

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace jvmtap::daemon {
namespace {

constexpr int kMaxCategories = 256;

int64_t Bytes(int64_t number, const std::string& unit) {
  const int shift = unit == "KB" ? 10 : unit == "MB" ? 20 : unit == "GB" ? 30 : 0;
  return std::min(number, INT64_MAX >> shift) << shift;
}

}  // namespace

absl::StatusOr<v1::MemorySummary> ParseNmtSummary(std::string_view text) {
  static const RE2 kHeading(
      R"(^(?:Total: |-\s+([ -~]{1,80}?) \()reserved=(\d+)([KMG]?B)?, committed=(\d+)([KMG]?B)?)");
  v1::MemorySummary summary;
  const absl::string_view all(text.data(), text.size());
  for (const absl::string_view line : absl::StrSplit(all, '\n')) {
    std::string name;
    std::string reserved_unit;
    std::string committed_unit;
    int64_t reserved = 0;
    int64_t committed = 0;
    if (!RE2::PartialMatch({line.data(), line.size()}, kHeading, &name, &reserved, &reserved_unit,
                           &committed, &committed_unit)) {
      continue;
    }
    if (summary.categories_size() == kMaxCategories) {
      return absl::DataLossError("the JVM's summary has more than 256 categories");
    }
    v1::MemoryCategory& category =
        name.empty() ? *summary.mutable_total() : *summary.add_categories();
    category.set_name(name.empty() ? "Total" : name);
    category.set_reserved_bytes(Bytes(reserved, reserved_unit));
    category.set_committed_bytes(Bytes(committed, committed_unit));
  }
  if (!summary.has_total() || summary.categories().empty()) {
    return absl::DataLossError(
        absl::StrCat("the JVM answered \"",
                     absl::CHexEscape(absl::StripAsciiWhitespace(all).substr(0, 120)), "\""));
  }
  std::stable_sort(
      summary.mutable_categories()->begin(), summary.mutable_categories()->end(),
      [](const auto& a, const auto& b) { return a.committed_bytes() > b.committed_bytes(); });
  return summary;
}

}  // namespace jvmtap::daemon

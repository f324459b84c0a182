#include "daemon/memory/nmt_file.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "daemon/memory/nmt_detail.h"
#include "daemon/memory/nmt_summary.h"
#include "daemon/memory/report_text.h"

namespace jvmtap::daemon {
namespace {

constexpr size_t kMaxFileBytes = 16 << 20;
constexpr char kTotalLine[] = "Total: reserved=";

// Empty if it holds exactly one report.
std::string WhyNoReport(const std::string& text) {
  static const RE2 kDiff(R"(reserved=\w+(?:, committed=\w+)? [+-]\d)", RE2::Latin1);
  const size_t total = text.find(kTotalLine);
  if (total != std::string::npos) {
    if (RE2::PartialMatch(text, kDiff))
      return "it is the output of a diff: import the summaries themselves, and let jvmtap compare "
             "them";
    return text.find(kTotalLine, total + 1) != std::string::npos
               ? "it holds more than one report: save each in a file of its own"
               : "";
  }
  if (absl::StrContains(text, "tracking is not enabled")) {
    const char* level = absl::StrContains(text, "Detail tracking") ? "detail" : "summary";
    return absl::StrCat(
        "it says that tracking is not enabled: start that JVM with -XX:NativeMemoryTracking=",
        level);
  }
  if (absl::StrContains(text, "Native Memory Tracking:")) return "it is cut off before its total";
  return TrimmedLines(text).empty()
             ? "it is empty"
             : absl::StrCat("it is not the output of jcmd VM.native_memory: it begins \"",
                            PlainText(text, 60), "\"");
}

// Empty if the parts add up to the totals, within what rounding to the report's scale can lose.
std::string WhatIsMissing(const std::string& text, const v1::MemorySummary& summary) {
  static const RE2 kUnit(R"(Total: reserved=\d+([KMG]B))", RE2::Latin1);
  std::string unit_name;
  RE2::PartialMatch(text, kUnit, &unit_name);
  const int64_t unit = *FigureAfter("=1" + unit_name, "=");
  const absl::string_view last = TrimmedLines(text).back();
  if (last == "-" || std::ranges::count(last, '(') > std::ranges::count(last, ')') ||
      (absl::StartsWith(last, "-  ") && last.back() != ')')) {
    return "it ends within a line";
  }
  int64_t missing = summary.total().reserved_bytes();
  for (const v1::MemoryCategory& category : summary.categories()) {
    missing -= category.reserved_bytes();
    const int64_t overhead =
        category.name() == "Native Memory Tracking" ? summary.tracking_overhead_bytes() : 0;
    const int64_t parts = category.malloc_bytes() + category.arena_bytes() +
                          category.mapped_reserved_bytes() + overhead;
    if (category.reserved_bytes() - parts > 3 * unit)
      return "the category " + category.name() + " lacks lines";
  }
  // A running JVM's total is read a moment apart from its parts.
  return missing > std::max<int64_t>(16 * unit, 16 << 10)
             ? absl::StrCat("its categories are ", missing >> 10, " KB short of its total")
             : "";
}

}  // namespace

absl::Status ParseNmtFile(std::string text, v1::Baseline& baseline, v1::MemoryDetail& detail) {
  const auto refuse = [](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("cannot import the file: ", why));
  };
  if (text.size() > kMaxFileBytes) return refuse("it is larger than 16 MB");
  // A report is ASCII, so this is all that UTF-16 from PowerShell needs.
  std::erase(text, '\0');
  // From a terminal's log, a web page or a ticket.
  static const RE2 kColour(R"(\x1b\[[0-9;]*m)", RE2::Latin1);
  RE2::GlobalReplace(&text, kColour, "");
  absl::StrReplaceAll({{"\u00a0", " "}, {"\u2013", "-"}, {"\u2014", "-"}}, &text);
  if (const std::string why = WhyNoReport(text); !why.empty()) return refuse(why);
  absl::StatusOr<v1::MemorySummary> summary = ParseNmtSummary(text);
  const std::string missing =
      summary.ok() ? WhatIsMissing(text, *summary) : "it has no list of categories";
  if (!missing.empty()) return refuse("it is cut off: " + missing);
  *baseline.mutable_summary() = *std::move(summary);
  baseline.set_imported(true);
  baseline.set_has_sites(absl::StrContains(text, "Virtual memory map:"));
  const absl::Status status =
      baseline.has_sites() ? ParseNmtDetail(text, detail) : absl::OkStatus();
  return status.ok() ? status : refuse(status.message());
}

}  // namespace jvmtap::daemon

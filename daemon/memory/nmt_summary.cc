#include "daemon/memory/nmt_summary.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "daemon/memory/report_text.h"

namespace jvmtap::daemon {
namespace {

constexpr int kMaxCategories = 256;

// The JVM leaves out the lines whose figures are zero.
void StartCategory(const std::string& name, absl::string_view line, v1::MemoryCategory& category) {
  category.set_name(name);
  category.set_reserved_bytes(FigureAfter(line, "reserved=").value_or(0));
  category.set_committed_bytes(FigureAfter(line, "committed=").value_or(0));
  category.set_malloc_bytes(0);
  category.set_malloc_count(0);
  category.set_arena_bytes(0);
  category.set_mapped_reserved_bytes(0);
  category.set_mapped_committed_bytes(0);
}

void AddCategoryLine(absl::string_view line, v1::MemoryCategory& category,
                     v1::MemorySummary& summary) {
  const auto figure = [&](const char* key) { return FigureAfter(line, key).value_or(0); };
  const auto peak = [&](int64_t now) {
    return absl::StrContains(line, "at peak") ? now : FigureAfter(line, "peak=");
  };
  if (absl::StartsWith(line, "(malloc=")) {
    category.set_malloc_bytes(figure("="));
    category.set_malloc_count(FigureAfter(line.substr(0, line.find(')')), "#").value_or(0));
    if (const auto bytes = peak(category.malloc_bytes())) category.set_malloc_peak_bytes(*bytes);
  } else if (absl::StartsWith(line, "(arena=")) {
    category.set_arena_bytes(figure("="));
    if (const auto bytes = peak(category.arena_bytes())) category.set_arena_peak_bytes(*bytes);
  } else if (absl::StartsWith(line, "(mmap:") || absl::StartsWith(line, "(stack:")) {
    category.set_mapped_reserved_bytes(
        std::min(kLargestSize, category.mapped_reserved_bytes() + figure("reserved=")));
    category.set_mapped_committed_bytes(
        std::min(kLargestSize, category.mapped_committed_bytes() + figure("committed=")));
    if (const auto bytes = peak(category.mapped_committed_bytes()))
      category.set_mapped_peak_bytes(*bytes);
  } else if (absl::StartsWith(line, "(classes #")) {
    summary.set_class_count(figure("#"));
  } else if (absl::StartsWith(line, "(thread")) {
    summary.set_thread_count(figure("#"));
  } else if (absl::StartsWith(line, "(tracking overhead=")) {
    summary.set_tracking_overhead_bytes(figure("="));
  }
}

void AddToTotal(const v1::MemoryCategory& part, v1::MemoryCategory& total) {
  total.set_malloc_bytes(total.malloc_bytes() + part.malloc_bytes());
  total.set_malloc_count(total.malloc_count() + part.malloc_count());
  total.set_arena_bytes(total.arena_bytes() + part.arena_bytes());
  total.set_mapped_reserved_bytes(total.mapped_reserved_bytes() + part.mapped_reserved_bytes());
  total.set_mapped_committed_bytes(total.mapped_committed_bytes() + part.mapped_committed_bytes());
}

}  // namespace

absl::StatusOr<v1::MemorySummary> ParseNmtSummary(absl::string_view text) {
  v1::MemorySummary summary;
  for (const absl::string_view line :
       TrimmedLines(text.substr(0, text.find("Virtual memory map:")))) {
    const size_t sizes = line.find("(reserved=");
    if (absl::StrContains(line, "Total: reserved=")) {
      StartCategory("Total", line, *summary.mutable_total());
    } else if (line.front() == '-' && sizes != absl::string_view::npos) {
      if (summary.categories_size() == kMaxCategories)
        return absl::DataLossError("the summary has more than 256 categories");
      StartCategory(PlainText(line.substr(1, sizes - 1), 80), line, *summary.add_categories());
    } else if (!summary.categories().empty()) {
      AddCategoryLine(line, *summary.mutable_categories()->rbegin(), summary);
    }
  }
  if (!summary.has_total() || summary.categories().empty()) return UnexpectedAnswer(text);
  for (const v1::MemoryCategory& category : summary.categories())
    AddToTotal(category, *summary.mutable_total());
  std::stable_sort(
      summary.mutable_categories()->begin(), summary.mutable_categories()->end(),
      [](const auto& a, const auto& b) { return a.committed_bytes() > b.committed_bytes(); });
  return summary;
}

const v1::MemoryCategory& CategoryOf(const v1::MemorySummary& summary, absl::string_view name) {
  for (const v1::MemoryCategory& category : summary.categories()) {
    if (category.name() == name) return category;
  }
  return v1::MemoryCategory::default_instance();
}

}  // namespace jvmtap::daemon

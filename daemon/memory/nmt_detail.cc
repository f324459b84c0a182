#include "daemon/memory/nmt_detail.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "daemon/memory/report_text.h"

namespace jvmtap::daemon {
namespace {

constexpr int kMaxSiteFrames = 16;

re2::StringPiece Piece(absl::string_view text) { return {text.data(), text.size()}; }

// Returns false if the line is not a frame.
bool AddNmtFrame(absl::string_view line, google::protobuf::RepeatedPtrField<std::string>& frames) {
  const size_t close = line.find(']');
  if (!absl::StartsWith(line, "[0x") || close == absl::string_view::npos || close > 20)
    return false;
  const absl::string_view symbol = line.substr(close + 1);
  if (frames.size() < kMaxSiteFrames)
    frames.Add(
        PlainText(absl::StrContains(symbol, "+0x") ? symbol : line.substr(1, close - 1), 256));
  return true;
}

void ParseRegions(absl::string_view text, v1::MemoryDetail& detail) {
  static const RE2 kRegion(
      R"(\[0x([0-9a-f]{1,16}) - 0x([0-9a-f]{1,16})\] ([a-z ]+) \w+(?: for (.+?))?(?: from)?)",
      RE2::Latin1);
  v1::MemoryRegion* region = nullptr;
  v1::MemoryRegion* newest = nullptr;
  for (const absl::string_view line : TrimmedLines(text)) {
    if (newest != nullptr && AddNmtFrame(line, *newest->mutable_frames())) continue;
    uint64_t start = 0;
    uint64_t end = 0;
    std::string state;
    std::string category;
    newest = nullptr;
    if (!RE2::FullMatch(Piece(line), kRegion, RE2::Hex(&start), RE2::Hex(&end), &state, &category))
      continue;
    const auto bytes = static_cast<int64_t>(std::min<uint64_t>(end - start, kLargestSize));
    if (state.starts_with("reserved")) {
      newest = region = detail.add_regions();
      region->set_category(PlainText(category, 80));
    } else if (state == "committed" && region != nullptr) {
      newest = region->add_parts();
      region->set_committed_bytes(
          std::min(region->reserved_bytes(), region->committed_bytes() + bytes));
    } else {
      continue;
    }
    newest->set_address(start);
    newest->set_reserved_bytes(bytes);
    newest->set_committed_bytes(state.ends_with("committed") ? bytes : 0);
  }
}

// Returns false if the text ends within a site.
bool ParseSites(absl::string_view text, v1::MemoryDetail& detail) {
  static const RE2 kCategory(R"((?:[Tt]ype|[Tt]ag)=([^#)]+))", RE2::Latin1);
  v1::MemorySite site;
  for (const absl::string_view line : TrimmedLines(text)) {
    if (AddNmtFrame(line, *site.mutable_frames()) || line.front() != '(' || line.back() != ')')
      continue;
    const std::optional<int64_t> allocated = FigureAfter(line, "malloc=");
    const std::optional<int64_t> reserved = FigureAfter(line, "reserved=");
    if (!allocated && !reserved) continue;
    site.set_kind(allocated ? v1::SITE_KIND_MALLOC : v1::SITE_KIND_VIRTUAL_MEMORY);
    site.set_reserved_bytes(allocated ? *allocated : *reserved);
    site.set_committed_bytes(allocated ? *allocated : FigureAfter(line, "committed=").value_or(0));
    site.set_count(FigureAfter(line, "#").value_or(0));
    std::string category;
    if (RE2::PartialMatch(Piece(line), kCategory, &category))
      site.set_category(PlainText(category, 80));
    detail.add_sites()->Swap(&site);
  }
  return site.frames().empty();
}

}  // namespace

absl::Status ParseNmtDetail(absl::string_view text, v1::MemoryDetail& detail) {
  const size_t regions = text.find("Virtual memory map:");
  if (regions == absl::string_view::npos) return UnexpectedAnswer(text);
  const size_t sites = std::min(text.find("Details:", regions), text.size());
  ParseRegions(text.substr(regions, sites - regions), detail);
  // The sites of virtual memory come last, and every JVM has some.
  if (!ParseSites(text.substr(sites), detail) || detail.sites().empty() ||
      detail.sites().rbegin()->kind() != v1::SITE_KIND_VIRTUAL_MEMORY) {
    return absl::DataLossError("the report is cut off: it ends before its list of sites does");
  }
  return absl::OkStatus();
}

absl::Status ParseClassHistogram(absl::string_view text, v1::MemoryDetail& detail) {
  static const RE2 kClass(R"(^\d+: +(\d{1,13}) +(\d{1,14}) +(\S+))");
  // Each loader's class of a name has a line of its own.
  std::map<std::string, v1::ClassUse> by_name;
  for (const absl::string_view line : TrimmedLines(text)) {
    int64_t instances = 0;
    int64_t bytes = 0;
    std::string name;
    if (!RE2::PartialMatch(Piece(line), kClass, &instances, &bytes, &name)) continue;
    v1::ClassUse& use = by_name[name];
    use.set_name(name);
    use.set_instances(std::min(kLargestSize, use.instances() + instances));
    use.set_bytes(std::min(kLargestSize, use.bytes() + bytes));
  }
  if (by_name.empty()) return UnexpectedAnswer(text);
  for (auto& [name, use] : by_name) *detail.add_classes() = std::move(use);
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon

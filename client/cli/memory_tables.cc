#include "client/cli/memory_tables.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

using render::Unit;

render::Cell CellIf(bool is_known, int64_t number) {
  return is_known ? render::Cell(number) : render::Cell("");
}

std::vector<std::string> NativeFrames(
    const google::protobuf::RepeatedPtrField<std::string>& frames) {
  return {frames.begin(), frames.end()};
}

// Columns of changes are dropped unless it is a diff.
render::Table WithChanges(bool is_diff, render::Table table) {
  for (size_t i = table.columns.size(); !is_diff && i-- > 0;) {
    if (!table.columns[i].name.ends_with("change")) continue;
    table.columns.erase(table.columns.begin() + static_cast<ptrdiff_t>(i));
    for (std::vector<render::Cell>& row : table.rows)
      row.erase(row.begin() + static_cast<ptrdiff_t>(i));
  }
  return table;
}

render::Table SiteTable(const v1::MemoryDetail& detail) {
  render::Table table{{{"committed", Unit::kBytes},
                       {"change", Unit::kBytesChange},
                       {"reserved", Unit::kBytes},
                       {"reserved_change", Unit::kBytesChange},
                       {"blocks", Unit::kCount},
                       {"blocks_change", Unit::kCount},
                       {"kind"},
                       {"category"},
                       {"site", Unit::kStack}},
                      {}};
  for (const v1::MemorySite& site : detail.sites()) {
    const bool is_malloc = site.kind() == v1::SITE_KIND_MALLOC;
    table.rows.push_back({site.committed_bytes(), site.committed_change_bytes(),
                          site.reserved_bytes(), site.reserved_change_bytes(),
                          CellIf(is_malloc, site.count()), CellIf(is_malloc, site.count_change()),
                          is_malloc ? "malloc" : "virtual memory", site.category(),
                          NativeFrames(site.frames())});
  }
  return table;
}

render::Table RegionTable(const v1::MemoryDetail& detail) {
  render::Table table{{{"address"},
                       {"reserved", Unit::kBytes},
                       {"committed", Unit::kBytes},
                       {"kind"},
                       {"category"},
                       {"site", Unit::kStack}},
                      {}};
  for (const v1::MemoryRegion& region : detail.regions()) {
    const auto add = [&](const v1::MemoryRegion& range, const char* kind) {
      table.rows.push_back({absl::StrFormat("0x%012x", range.address()),
                            CellIf(&range == &region, range.reserved_bytes()),
                            range.committed_bytes(), kind, region.category(),
                            NativeFrames(range.frames())});
    };
    add(region, "region");
    for (const v1::MemoryRegion& part : region.parts()) add(part, "committed part");
  }
  return table;
}

render::Table ClassTable(const v1::MemoryDetail& detail) {
  render::Table table{{{"size", Unit::kBytes},
                       {"change", Unit::kBytesChange},
                       {"instances", Unit::kCount},
                       {"instances_change", Unit::kCount},
                       {"class"}},
                      {}};
  for (const v1::ClassUse& use : detail.classes())
    table.rows.push_back(
        {use.bytes(), use.change_bytes(), use.instances(), use.instances_change(), use.name()});
  return table;
}

}  // namespace

Option ShowTableOption() {
  return {"--show", "TABLE",
          "Only resident, categories, sites, regions or classes; CSV holds one table"};
}

MemoryTables::MemoryTables(const Invocation& invocation)
    : invocation_(invocation), shown_(invocation.Value("--show")) {
  report_.show_table = false;
  const std::vector<std::string> names = {"",      "resident", "categories",
                                          "sites", "regions",  "classes"};
  if (std::ranges::count(names, shown_) == 0)
    throw UsageError("--show: '" + shown_ +
                     "' is none of resident, categories, sites, regions and classes");
}

void MemoryTables::AddText(const std::string& text) {
  if (!text.empty()) absl::StrAppend(&report_.text, report_.text.empty() ? "" : "\n", text);
}

void MemoryTables::Add(const std::string& name, const std::string& caption, render::Table table,
                       int64_t omitted) {
  if (!shown_.empty() && shown_ != name) return;
  AddText(caption + render::ToText(table));
  if (omitted != 0)
    AddNote(absl::StrCat(render::Count(omitted), " more ", name,
                         " are below --threshold or past --limit"));
  if (report_.table.columns.empty()) report_.table = std::move(table);
}

void MemoryTables::AddResident(const v1::ResidentMemory& resident,
                               const v1::ResidentMemory* change) {
  render::Table table{{{"use"},
                       {"resident", Unit::kBytes},
                       {"change", Unit::kBytesChange},
                       {"share", Unit::kNumber},
                       {"committed", Unit::kBytes}},
                      {}};
  const auto share = [&](int64_t bytes) {
    return render::Percent(static_cast<double>(std::max<int64_t>(bytes, 0)) /
                           static_cast<double>(std::max<int64_t>(resident.rss_bytes(), 1)));
  };
  for (const v1::ResidentRow& listed : (change != nullptr ? *change : resident).rows()) {
    const auto found = std::ranges::find(resident.rows(), listed.use(), &v1::ResidentRow::use);
    const v1::ResidentRow& row =
        found != resident.rows().end() ? *found : v1::ResidentRow::default_instance();
    table.rows.push_back({listed.name(), row.resident_bytes(), listed.resident_bytes(),
                          share(row.resident_bytes()),
                          CellIf(row.has_committed_bytes(), row.committed_bytes())});
  }
  table.rows.push_back({"RSS", resident.rss_bytes(), change != nullptr ? change->rss_bytes() : 0,
                        share(resident.rss_bytes()), ""});
  Add("resident", "", WithChanges(change != nullptr, std::move(table)));
  for (const std::string& note : resident.notes()) AddNote(note);
}

void MemoryTables::AddCategories(const v1::MemorySummary& summary,
                                 const v1::MemorySummary* change) {
  render::Table table{{{"category"},
                       {"committed", Unit::kBytes},
                       {"committed_change", Unit::kBytesChange},
                       {"reserved", Unit::kBytes},
                       {"reserved_change", Unit::kBytesChange},
                       {"malloc", Unit::kBytes},
                       {"blocks", Unit::kCount},
                       {"arena", Unit::kBytes},
                       {"mapped", Unit::kBytes}},
                      {}};
  const bool with_peaks =
      change == nullptr && (shown_ == "categories" || invocation_.format == render::Format::kCsv);
  if (with_peaks)
    table.columns.insert(table.columns.end(), {{"malloc_peak", Unit::kBytes},
                                               {"arena_peak", Unit::kBytes},
                                               {"mapped_peak", Unit::kBytes}});
  const auto add = [&](const v1::MemoryCategory& size, const v1::MemoryCategory& listed) {
    table.rows.push_back({listed.name(), size.committed_bytes(), listed.committed_bytes(),
                          size.reserved_bytes(), listed.reserved_bytes(),
                          CellIf(size.has_malloc_bytes(), size.malloc_bytes()),
                          CellIf(size.has_malloc_count(), size.malloc_count()),
                          CellIf(size.has_arena_bytes(), size.arena_bytes()),
                          CellIf(size.has_mapped_committed_bytes(), size.mapped_committed_bytes()),
                          CellIf(size.has_malloc_peak_bytes(), size.malloc_peak_bytes()),
                          CellIf(size.has_arena_peak_bytes(), size.arena_peak_bytes()),
                          CellIf(size.has_mapped_peak_bytes(), size.mapped_peak_bytes())});
    table.rows.back().resize(table.columns.size());
  };
  const v1::MemorySummary& listing = change != nullptr ? *change : summary;
  add(summary.total(), listing.total());
  // A terminal is spared the many categories of a few kilobytes, unless they are asked for.
  const int64_t least_bytes =
      shown_.empty() && invocation_.format == render::Format::kTable ? 64 << 10 : 0;
  for (const v1::MemoryCategory& listed : listing.categories()) {
    if (std::max(std::abs(listed.committed_bytes()), std::abs(listed.reserved_bytes())) <
        least_bytes)
      continue;
    const auto size =
        std::ranges::find(summary.categories(), listed.name(), &v1::MemoryCategory::name);
    add(size != summary.categories().end() ? *size : v1::MemoryCategory::default_instance(),
        listed);
  }
  const auto count = [&](int64_t now, int64_t delta) {
    return render::Count(now) + (change != nullptr ? absl::StrFormat(" (%+d)", delta) : "");
  };
  Add("categories",
      absl::StrCat("Native memory tracking: ", count(summary.class_count(), listing.class_count()),
                   " classes, ", count(summary.thread_count(), listing.thread_count()), " threads",
                   summary.has_tracking_overhead_bytes()
                       ? ", " + render::Bytes(summary.tracking_overhead_bytes()) + " of overhead"
                       : "",
                   "\n"),
      WithChanges(change != nullptr, std::move(table)));
}

void MemoryTables::AddDetail(const v1::MemoryDetail& detail, bool is_diff) {
  if (!detail.sites().empty() || detail.omitted_sites() != 0)
    Add("sites", "Sites in the JVM\n", WithChanges(is_diff, SiteTable(detail)),
        detail.omitted_sites());
  if (!detail.regions().empty() || detail.omitted_regions() != 0)
    Add("regions", "Reserved regions\n", RegionTable(detail), detail.omitted_regions());
  if (!detail.classes().empty() || detail.omitted_classes() != 0)
    Add("classes", "Objects in the heap\n", WithChanges(is_diff, ClassTable(detail)),
        detail.omitted_classes());
}

absl::Status MemoryTables::Print(const google::protobuf::Message& reply, const v1::Jvm& jvm) {
  if (!shown_.empty() && report_.table.columns.empty()) {
    return absl::NotFoundError(absl::StrCat(
        "there are no ", shown_ == "resident" ? "resident figures" : shown_, " to show",
        shown_ == "resident"     ? ": an imported baseline has none"
        : shown_ == "categories" ? ": they need -XX:NativeMemoryTracking=summary"
        : shown_ == "classes"
            ? ": they are in baselines taken with --classes, and a diff needs two"
            : ": they are in baselines taken with --detail, and a diff needs two"));
  }
  // The stand-in for imported files has never run.
  invocation_.Print(report_, reply, jvm.pid() != 0 ? &jvm : nullptr);
  return absl::OkStatus();
}

}  // namespace jvmtap::cli

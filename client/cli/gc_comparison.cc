#include "client/cli/gc_comparison.h"

#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/render/text.h"
#include "jvmtap/v1/gc.pb.h"

namespace jvmtap::cli {
namespace {

// Named with their units, as in CSV.
std::vector<std::pair<std::string, std::optional<double>>> GcFigures(const v1::GetGcResponse& gc) {
  const double seconds = static_cast<double>(render::LengthNs(gc.range()) + 1) / 1e9;
  const auto if_known = [](bool known, auto value) {
    return known ? std::optional<double>(value) : std::nullopt;
  };
  const v1::Durations& total = gc.total();
  return {{"paused_per_second_ns", static_cast<double>(total.total_ns()) / seconds},
          {"pauses_per_second", static_cast<double>(total.count()) / seconds},
          {"p50_pause_ns", if_known(total.count() > 0, total.p50_ns())},
          {"p99_pause_ns", if_known(total.count() > 0, total.p99_ns())},
          {"max_pause_ns", if_known(total.count() > 0, total.max_ns())},
          {"allocated_per_second_bytes",
           if_known(gc.has_allocated_bytes_per_second(), gc.allocated_bytes_per_second())},
          {"promoted_per_second_bytes",
           if_known(gc.has_promoted_bytes_per_second(), gc.promoted_bytes_per_second())},
          {"evacuation_failures_per_second",
           if_known(gc.evacuation().has_to_old(),
                    static_cast<double>(gc.evacuation().failures()) / seconds)}};
}

render::Cell FigureCell(const std::string& name, std::optional<double> value, bool for_people) {
  if (!value) return "";
  if (!for_people)
    return name.ends_with("_second") ? render::Cell(*value) : int64_t{std::llround(*value)};
  if (name.ends_with("_ns")) return render::Duration(std::llround(*value));
  return name.ends_with("_bytes") ? render::Bytes(std::llround(*value))
                                  : absl::StrFormat("%.3g", *value);
}

}  // namespace

absl::Status CompareGc(const Invocation& invocation) {
  v1::GetGcRequest request;
  request.set_jvm(invocation.Value("--against"));
  request.set_page_size(1);
  const auto against = invocation.Call<v1::GetGcResponse>(request);
  request.set_jvm(invocation.Value("JVM"));
  *request.mutable_range() = invocation.Range("--since", "--until");
  const auto gc = invocation.Call<v1::GetGcResponse>(request);
  if (!gc.ok() || !against.ok()) return (gc.ok() ? against : gc).status();
  if (!gc->has_range() || !against->has_range())
    return absl::OutOfRangeError("that range of time lies outside the JVM's life");

  const auto heading = [](const v1::GetGcResponse& side) {
    return absl::StrCat(Title(side.jvm()), ", ", render::Printable(side.collector()), ", in ",
                        render::Span(side.range()));
  };
  using render::Unit;
  render::Report report{
      absl::StrCat(heading(*gc), "\nagainst ", heading(*against), "\n\n"),
      {{{"figure"}, {"this", Unit::kNumber}, {"against", Unit::kNumber}, {"change", Unit::kNumber}},
       {}},
      true,
      MissingNotes(gc->missing())};
  const bool for_people = invocation.format == render::Format::kTable;
  const auto befores = GcFigures(*against);
  for (const auto& [name, value] : GcFigures(*gc)) {
    const std::optional<double> before = befores[report.table.rows.size()].second;
    render::Cell change = "";
    if (value && before > 0)
      change = for_people ? render::Cell(absl::StrFormat("%+.0f%%", (*value / *before - 1) * 100))
                          : *value / *before - 1;
    report.table.rows.push_back(
        {for_people ? absl::StrReplaceAll(name, {{"_ns", ""}, {"_bytes", ""}, {"_", " "}}) : name,
         FigureCell(name, value, for_people), FigureCell(name, before, for_people), change});
  }
  v1::GcComparison both;
  *both.mutable_gc() = *gc;
  *both.mutable_against() = *against;
  invocation.Print(report, both, &gc->jvm());
  return absl::OkStatus();
}

}  // namespace jvmtap::cli

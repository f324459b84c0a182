#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/memory_tables.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

absl::Status StartSampling(const Invocation& invocation, const v1::GetAllocationsRequest& query,
                           absl::Duration duration) {
  v1::SampleAllocationsRequest request;
  request.set_jvm(query.jvm());
  request.set_kind(query.kind());
  request.mutable_duration()->set_seconds(absl::ToInt64Seconds(duration));
  return invocation.Call<v1::SampleAllocationsResponse>(request).status();
}

render::Report AllocationReport(const Invocation& invocation,
                                const v1::GetAllocationsResponse& reply, uint32_t limit) {
  using render::Unit;
  const v1::AllocationProfile& profile = reply.profile();
  const bool is_heap = profile.kind() != v1::ALLOCATION_KIND_NATIVE;
  const bool is_marked = !profile.sites().empty() && profile.sites(0).has_retained_bytes();
  const bool by_allocated = invocation.Value("--sort") == "allocated";
  std::vector<v1::AllocationSite> sites(profile.sites().begin(), profile.sites().end());
  if (by_allocated)
    std::ranges::stable_sort(sites, std::greater(), &v1::AllocationSite::allocated_bytes);

  render::Report report;
  report.text =
      absl::StrCat(Title(reply.jvm()), ": ", is_heap ? "heap" : "native", " allocations in ",
                   render::Span(profile.range()), ", estimated from a sample every ",
                   render::Bytes(profile.interval_bytes()), "\n\n");
  report.table.stack_lines = invocation.Number("--frames", 8);
  for (const v1::AllocationSite& site : sites) {
    if (limit != 0 && report.table.rows.size() == limit) break;
    std::vector<render::Cell>& row = report.table.rows.emplace_back();
    report.table.columns.clear();
    const auto add = [&](const char* name, Unit unit, render::Cell cell) {
      report.table.columns.push_back({name, unit});
      row.push_back(std::move(cell));
    };
    // The first column weights a folded stack.
    if (by_allocated) add("allocated", Unit::kBytes, site.allocated_bytes());
    if (is_marked) add("retained", Unit::kBytes, site.retained_bytes());
    add(is_heap ? "uncollected" : "not_freed", Unit::kBytes, site.live_bytes());
    if (is_heap) add("promoted", Unit::kBytes, site.promoted_bytes());
    if (!by_allocated) add("allocated", Unit::kBytes, site.allocated_bytes());
    add("allocations", Unit::kCount, site.allocated_count());
    add("samples", Unit::kCount, site.samples());
    if (is_heap) add("class", Unit::kText, site.class_name());
    add("stack", Unit::kStack,
        site.has_stack() ? render::StackLines(site.stack())
                         : std::vector<std::string>{"(all other sites)"});
  }
  if (sites.empty()) {
    report.text += "Too little was allocated for a sample.\n";
    report.show_table = false;
  }
  if (report.table.rows.size() < sites.size())
    report.notes.push_back(
        absl::StrCat(sites.size() - report.table.rows.size(), " more sites are past --limit"));
  if (profile.sampling()) report.notes.emplace_back("sampling is still going on");
  if (is_heap && !is_marked && !sites.empty()) {
    report.notes.emplace_back(
        "no marking cycle or full collection has run since sampling began, so what is uncollected "
        "may be garbage: ask again "
        "after one, which 'jvmtap memory baseline --classes' forces");
  }
  if (profile.untracked_samples() != 0) {
    report.notes.push_back(render::Count(profile.untracked_samples()) +
                           " samples could not be followed, so more may be left than is shown");
  }
  return report;
}

absl::Status ShowAllocations(const Invocation& invocation) {
  v1::GetAllocationsRequest request;
  request.set_jvm(invocation.Value("JVM"));
  request.set_kind(invocation.Has("--native") ? v1::ALLOCATION_KIND_NATIVE
                                              : v1::ALLOCATION_KIND_HEAP);
  const uint32_t limit =
      invocation.Number("--limit", invocation.format == render::Format::kTable ? 10 : 0);
  if (const std::string order = invocation.Value("--sort");
      !order.empty() && order != "live" && order != "allocated")
    throw UsageError("--sort: '" + order + "' is neither live nor allocated");
  absl::Duration duration;
  if (invocation.Has("--for") &&
      (invocation.Has("--stop") || !absl::ParseDuration(invocation.Value("--for"), &duration) ||
       duration < absl::Seconds(1) || duration > absl::Hours(1))) {
    throw UsageError("--for takes a duration from 1s to 1h, and does not go with --stop");
  }
  if (invocation.Has("--for") || invocation.Has("--stop")) {
    if (absl::Status status = StartSampling(invocation, request, duration); !status.ok())
      return status;
  }
  const bool waits = invocation.Has("--for") && !invocation.Has("--no-wait");
  if (waits) std::fprintf(stderr, "sampling for %s\n", absl::FormatDuration(duration).c_str());
  const absl::Time deadline = absl::Now() + duration + absl::Seconds(5);
  auto reply = invocation.Call<v1::GetAllocationsResponse>(request);
  // The name could come to mean a newer run.
  if (reply.ok()) request.set_jvm(reply->jvm().id());
  while (waits && reply.ok() && reply->profile().sampling() && absl::Now() < deadline) {
    absl::SleepFor(absl::Milliseconds(250));
    reply = invocation.Call<v1::GetAllocationsResponse>(request);
  }
  if (!reply.ok()) return reply.status();
  invocation.Print(AllocationReport(invocation, *reply, limit), *reply, &reply->jvm());
  return absl::OkStatus();
}

}  // namespace

Command MemoryAllocationsCommand() {
  return {
      "allocations",
      "Sample who allocates heap or native memory, or show the last samples",
      {JvmArgument(),
       {"--native", "", "Calls of malloc from native libraries, not Java objects"},
       {"--for", "DURATION", "Sample for so long first, up to 1h"},
       {"--no-wait", "", "Leave the sampling running and return"},
       {"--stop", "", "End the sampling now"},
       {"--sort", "ORDER", "live (default) or allocated"},
       {"--limit", "N", "At most so many sites (default 10 in a table; 0 for all)"},
       {"--frames", "N", "Lines of each stack in a table (default 8)"}},
      "  jvmtap memory allocations shop --for 30s\n  jvmtap memory allocations shop --native --for "
      "1m\n"
      "  jvmtap memory allocations shop --sort allocated --format folded > allocations.folded\n",
      ShowAllocations,
      {},
      true};
}

}  // namespace jvmtap::cli

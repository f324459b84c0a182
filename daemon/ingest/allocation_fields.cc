#include "daemon/ingest/allocation_fields.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "daemon/contention/api_forms.h"
#include "daemon/ingest/java_text.h"
#include "daemon/memory/allocation_profile.h"
#include "daemon/memory/report_text.h"

namespace jvmtap::daemon {
namespace {

constexpr uint32_t kMaxSampledSites = 8192;

// Small enough for the sum over all sites.
int64_t SampledFigure(uint64_t figure) {
  return static_cast<int64_t>(std::min<uint64_t>(figure, kLargestSize / 2));
}

}  // namespace

absl::Status AllocationFields::Apply(v1::AllocationKind kind, const wire::v1::Allocations& report,
                                     const SymbolTable& symbols,
                                     const CollectionRecord& collections, Jvm& jvm) {
  if (report.live_site_size() != report.live_bytes_size() ||
      report.live_site_size() != report.live_born_ms_size() ||
      std::max({report.start_ns(), report.end_ns(), report.checked_ns()}) >
          static_cast<uint64_t>(jvm.now_ns()) ||
      std::ranges::any_of(report.sites(),
                          [](const auto& site) { return site.index() >= kMaxSampledSites; })) {
    return absl::InvalidArgumentError("a report of sampled allocations is malformed");
  }
  if (report.start_ns() != start_ns_) *this = AllocationFields();
  start_ns_ = report.start_ns();
  for (const wire::v1::SampledSite& site : report.sites()) ApplySite(site, symbols);
  if (kind == v1::ALLOCATION_KIND_HEAP) ApplySurvival(report, collections);

  const auto wall_time = [&](uint64_t ns) {
    return google::protobuf::util::TimeUtil::NanosecondsToTimestamp(
        jvm.ToWallNs(static_cast<int64_t>(ns)));
  };
  v1::AllocationProfile profile;
  profile.set_kind(kind);
  *profile.mutable_range()->mutable_since() = wall_time(start_ns_);
  *profile.mutable_range()->mutable_until() =
      wall_time(report.end_ns() != 0 ? report.end_ns() : report.checked_ns());
  *profile.mutable_time() = wall_time(report.checked_ns());
  profile.set_interval_bytes(SampledFigure(report.interval_bytes()));
  profile.set_untracked_samples(SampledFigure(report.untracked()));
  std::vector<v1::AllocationSite> sums(origins_.size());
  for (const auto& [index, site] : sites_) AddSiteFigures(site.figures, sums[site.origin]);
  FillProfile(sums, [&](size_t origin, v1::AllocationSite& site) { Name(origin, site); }, profile);
  SaveProfile(profile, jvm.documents);
  if (report.end_ns() == 0) {
    jvm.memory.sampling.insert(kind);
  } else {
    jvm.memory.sampling.erase(kind);
  }
  return absl::OkStatus();
}

void AllocationFields::ApplySite(const wire::v1::SampledSite& sampled, const SymbolTable& symbols) {
  const auto [at, is_new] = sites_.try_emplace(sampled.index());
  if (is_new) {
    const Interned<std::string>& signature = symbols.Find<std::string>(sampled.class_signature());
    Origin origin{symbols.Find<Stack>(sampled.stack()), signature ? ClassName(*signature) : "",
                  ToUtf8(sampled.library().substr(0, 256)), PlainText(sampled.function(), 256)};
    at->second.origin = origin_places_.try_emplace(origin, origins_.size()).first->second;
    if (at->second.origin == origins_.size()) origins_.push_back(std::move(origin));
  }
  v1::AllocationSite& figures = at->second.figures;
  figures.set_samples(SampledFigure(sampled.samples()));
  figures.set_allocated_bytes(SampledFigure(sampled.allocated_bytes()));
  figures.set_allocated_count(SampledFigure(sampled.allocated_count()));
  figures.set_live_bytes(SampledFigure(sampled.live_bytes()));
  figures.set_live_count(SampledFigure(sampled.live_count()));
}

void AllocationFields::ApplySurvival(const wire::v1::Allocations& report,
                                     const CollectionRecord& collections) {
  const auto start_ns = static_cast<int64_t>(start_ns_);
  const int64_t marked_before_ns =
      collections.MarkedBeforeNs(static_cast<int64_t>(report.checked_ns()));
  struct Survivors {
    int64_t promoted_bytes = 0;
    int64_t retained_bytes = 0;
  };
  absl::flat_hash_map<uint32_t, Survivors> by_site;
  const int64_t promoted_before_ns =
      collections.PromotedBeforeNs(static_cast<int64_t>(report.checked_ns()));
  for (int i = 0; i < report.live_site_size(); ++i) {
    const int64_t born_ns = start_ns + int64_t{report.live_born_ms(i)} * 1'000'000;
    const int64_t bytes = SampledFigure(report.live_bytes(i));
    Survivors& sum = by_site[report.live_site(i)];
    if (born_ns < promoted_before_ns)
      sum.promoted_bytes = SampledFigure(sum.promoted_bytes + bytes);
    if (born_ns < marked_before_ns) sum.retained_bytes = SampledFigure(sum.retained_bytes + bytes);
  }
  for (auto& [index, site] : sites_) {
    const Survivors& sum = by_site[index];
    site.figures.set_promoted_bytes(std::max(site.figures.promoted_bytes(), sum.promoted_bytes));
    if (marked_before_ns > start_ns) site.figures.set_retained_bytes(sum.retained_bytes);
  }
}

void AllocationFields::Name(size_t place, v1::AllocationSite& site) const {
  const Origin& origin = origins_[place];
  if (origin == Origin()) return;
  site.set_class_name(origin.class_name);
  v1::Stack& stack = *site.mutable_stack();
  if (!origin.function.empty()) {
    v1::Frame& caller = *stack.add_frames();
    caller.set_class_name(origin.library);
    caller.set_method(origin.function);
  }
  if (!origin.stack) return;
  for (const Interned<Frame>& frame : origin.stack->frames) *stack.add_frames() = ToApi(*frame);
  stack.set_truncated(origin.stack->truncated);
}

}  // namespace jvmtap::daemon

#include <google/protobuf/util/time_util.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/cli/fleet_commands.h"
#include "client/cli/fleet_query.h"
#include "client/fleet/outliers.h"
#include "client/fleet/selection.h"
#include "client/render/text.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::cli {
namespace {

// By kind of memory, and then by the JVM's id.
using SizesOfJvms = std::map<std::string, std::map<std::string, int64_t>>;

void SumSizes(const SizesOfJvms& sizes, v1::FleetReport& report) {
  for (const auto& [name, by_jvm] : sizes) {
    v1::FleetSize& size = *report.add_sizes();
    size.set_name(name);
    size.set_jvm_count(by_jvm.size());
    std::vector<int64_t> values;
    for (const auto& [id, bytes] : by_jvm) {
      size.set_total_bytes(size.total_bytes() + bytes);
      if (values.empty() || bytes > size.max_bytes()) {
        size.set_max_bytes(bytes);
        size.set_max_jvm_id(id);
      }
      values.push_back(bytes);
    }
    size.set_median_bytes(fleet::Median(values));
  }
  std::ranges::sort(*report.mutable_sizes(), std::greater(), &v1::FleetSize::total_bytes);
}

}  // namespace

absl::Status RunFleetMemory(const Invocation& invocation) {
  using render::Unit;
  const FleetFigure resident{{"resident", Unit::kBytes}, 32 << 20};
  const FleetFigure of_limit{{"percent_of_limit", Unit::kNumber}};
  const FleetFigure growth{{"growth_per_hour", Unit::kBytes}, 10 << 20};
  const FleetFigure time_left{{"time_left", Unit::kNanoseconds}};
  v1::GetMemoryRequest request;
  *request.mutable_range() = invocation.Range("--since", "--until");
  // Memory is that at the end of the range, when what had ended held none.
  const auto alive = [&range = request.range()](std::vector<v1::Jvm>& jvms) {
    if (!range.has_until()) {
      std::erase_if(jvms, HasEnded);
      return;
    }
    v1::TimeRange end = range;
    *end.mutable_since() = range.until();
    fleet::KeepRunsIn(end, jvms);
  };
  FleetQuery query(invocation, {resident, of_limit, growth, time_left}, alive);

  SizesOfJvms sizes;
  absl::Status status = query.Ask<v1::GetMemoryResponse>(
      request, [&](const v1::GetMemoryResponse& reply, v1::FleetMember& member) {
        if (!reply.has_resident()) {
          member.add_notes("left out: its resident memory is not known");
          return;
        }
        resident.Set(member, sizes["Resident"][reply.jvm().id()] = reply.resident().rss_bytes());
        for (const v1::ResidentRow& row : reply.resident().rows())
          sizes[row.name()][reply.jvm().id()] = row.resident_bytes();
        for (const std::string& note : reply.resident().notes()) member.add_notes(note);
        if (const v1::ContainerMemory& container = reply.container(); container.limit_bytes() > 0) {
          of_limit.Set(member, 100 * (container.used_bytes() - container.page_cache_bytes()) /
                                   container.limit_bytes());
        }
        double per_second = 0;
        for (const v1::MemoryGrowth& use : reply.growth()) {
          per_second += use.bytes_per_second();
          member.add_notes("keeps growing: " + use.name());
        }
        growth.Set(member, std::llround(per_second * 3600));
        if (reply.has_time_left()) {
          time_left.Set(member,
                        google::protobuf::util::TimeUtil::DurationToNanoseconds(reply.time_left()));
        }
      });
  if (!status.ok()) return status;
  SumSizes(sizes, query.report());

  render::Report report;
  report.text = query.Subject() + ": resident memory\n\n";
  report.table.columns = {{"use"},
                          {"total", Unit::kBytes},
                          {"jvms", Unit::kCount},
                          {"median", Unit::kBytes},
                          {"max", Unit::kBytes},
                          {"max_in"}};
  for (const v1::FleetSize& size : query.report().sizes()) {
    report.table.rows.push_back({size.name(), size.total_bytes(), size.jvm_count(),
                                 size.median_bytes(), size.max_bytes(),
                                 query.NameOf(size.max_jvm_id())});
  }
  query.Print(report);
  return absl::OkStatus();
}

}  // namespace jvmtap::cli

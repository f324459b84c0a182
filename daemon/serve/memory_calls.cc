#include "daemon/serve/memory_calls.h"

#include <google/protobuf/util/time_util.h>

#include "daemon/memory/allocation_profile.h"
#include "daemon/serve/memory_readings.h"
#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

constexpr int64_t kLongestSamplingSeconds = 3600;

absl::Status GetMemory(Jvm& jvm, const v1::GetMemoryRequest& request,
                       v1::GetMemoryResponse& reply) {
  using google::protobuf::util::TimeUtil;
  const absl::MutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> range = ToInterval(jvm, request.range());
  if (!range.ok()) return range.status();
  absl::StatusOr<v1::Baseline> figures = MemoryAt(jvm, range->until_ns);
  if (!figures.ok()) return figures.status();
  *reply.mutable_jvm() = jvm.Describe();
  const int64_t read_ns = TimeUtil::TimestampToNanoseconds(
      figures->has_summary() ? figures->summary().time() : figures->time());
  *reply.mutable_age() =
      TimeUtil::NanosecondsToDuration(std::max<int64_t>(0, jvm.AgeNs(jvm.FromWallNs(read_ns))));
  if (figures->has_resident()) reply.mutable_resident()->Swap(figures->mutable_resident());
  const std::string reason = WhyNoFreshSummary(jvm);
  if (figures->has_summary()) {
    reply.mutable_summary()->Swap(figures->mutable_summary());
    if (range->until_ns >= jvm.now_ns()) reply.set_stale(reason);
  } else {
    reply.set_no_summary(reason.empty() ? "none had arrived by then" : reason);
  }
  DescribeMemoryGrowth(jvm, *range, reply);
  return absl::OkStatus();
}

absl::Status RefreshMemory(Jvm& jvm, const v1::RefreshMemoryRequest& /*request*/,
                           v1::RefreshMemoryResponse& /*reply*/) {
  return AskAboutMemory(jvm, wire::v1::MEMORY_TASK_UNSPECIFIED).status();
}

absl::Status SampleAllocations(Jvm& jvm, const v1::SampleAllocationsRequest& request,
                               v1::SampleAllocationsResponse& /*reply*/) {
  const google::protobuf::Duration& duration = request.duration();
  if (!request.has_duration() || duration.seconds() < 0 ||
      duration.seconds() > kLongestSamplingSeconds ||
      (duration.seconds() == 0 && duration.nanos() != 0)) {
    return absl::InvalidArgumentError("sampling lasts from a second to an hour, and 0 ends it");
  }
  return AskAboutMemory(jvm,
                        request.kind() == v1::ALLOCATION_KIND_NATIVE
                            ? wire::v1::MEMORY_TASK_SAMPLE_NATIVE
                            : wire::v1::MEMORY_TASK_SAMPLE_HEAP,
                        static_cast<uint32_t>(duration.seconds()))
      .status();
}

absl::Status GetAllocations(Jvm& jvm, const v1::GetAllocationsRequest& request,
                            v1::GetAllocationsResponse& reply) {
  const bool is_native = request.kind() == v1::ALLOCATION_KIND_NATIVE;
  const absl::MutexLock lock(&jvm.mutex);
  std::optional<v1::AllocationProfile> profile = LoadProfile(request.kind(), jvm.documents);
  if (!profile) {
    return NoData(
        jvm, is_native ? "sampled native allocations" : "sampled heap allocations",
        is_native ? wire::v1::FEATURE_NATIVE_ALLOCATIONS : wire::v1::FEATURE_HEAP_ALLOCATIONS,
        absl::NotFoundError(std::string("sample them with jvmtap memory allocations --for 30s") +
                            (is_native ? " --native" : "")));
  }
  profile->set_sampling(jvm.connected() && jvm.memory.sampling.contains(profile->kind()));
  *reply.mutable_jvm() = jvm.Describe();
  *reply.mutable_profile() = *std::move(profile);
  return absl::OkStatus();
}

}  // namespace

void AddMemoryCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, GetMemory);
  AddJvmCall(registry, calls, RefreshMemory);
  AddJvmCall(registry, calls, SampleAllocations);
  AddJvmCall(registry, calls, GetAllocations);
  AddBaselineCalls(registry, calls);
}

}  // namespace jvmtap::daemon

#include "daemon/contention/lock_query.h"
#include "daemon/serve/calls.h"
#include "daemon/serve/replies.h"

namespace jvmtap::daemon {

absl::Status Answer(Jvm& jvm, const v1::QueryLocksRequest& request, v1::QueryLocksResponse& reply) {
  absl::ReleasableMutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> interval = ToInterval(jvm, request.range());
  if (!interval.ok()) return interval.status();
  const absl::StatusOr<LockGroups> groups =
      GroupWaits(jvm.waits, request, interval->since_ns, interval->until_ns);
  if (!groups.ok()) return groups.status();
  *reply.mutable_jvm() = jvm.Describe();
  *reply.mutable_range() = ToRange(jvm, {groups->since_ns, groups->until_ns});
  *reply.mutable_events() = jvm.events;
  for (const wire::v1::Feature feature :
       {wire::v1::FEATURE_MONITOR_WAITS, wire::v1::FEATURE_LOCK_WAITS}) {
    if (!jvm.Unavailable(feature).empty()) *reply.add_missing() = DescribeFeature(jvm, feature);
  }
  lock.Release();

  const auto page = Page(groups->rows, request, reply);
  if (!page.ok()) return page.status();
  for (const LockGroup& group : *page) Describe(group, *reply.add_rows());
  Describe(groups->total, *reply.mutable_total());
  reply.set_row_count(groups->rows.size());
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon

#include <google/protobuf/util/time_util.h>

#include "daemon/serve/calls.h"
#include "daemon/serve/replies.h"

namespace jvmtap::daemon {
namespace {

namespace wire = jvmtap::wire::v1;

absl::Status List(const Jvm& jvm, const v1::ListThreadsRequest& request, bool with_stacks,
                  v1::ListThreadsResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  if (jvm.threads.time_ns() == 0)
    return NoData(jvm, "thread list", wire::FEATURE_THREADS,
                  absl::UnavailableError("none has arrived yet"));
  const std::vector<v1::Thread> threads = jvm.threads.Describe(jvm.wait_graph, with_stacks);
  const auto page = Page(threads, request, reply);
  if (!page.ok()) return page.status();
  reply.mutable_threads()->Assign(page->begin(), page->end());
  *reply.mutable_jvm() = jvm.Describe();
  *reply.mutable_age() =
      google::protobuf::util::TimeUtil::NanosecondsToDuration(jvm.AgeNs(jvm.threads.time_ns()));
  return absl::OkStatus();
}

}  // namespace

absl::Status Answer(Jvm& jvm, const v1::ListThreadsRequest& request,
                    v1::ListThreadsResponse& reply) {
  return List(jvm, request, false, reply);
}

absl::Status Answer(Jvm& jvm, const v1::RefreshThreadsRequest& request,
                    v1::RefreshThreadsResponse& reply) {
  const absl::Status status =
      jvm.Command(request.dump() ? wire::COMMAND_DUMP_THREADS : wire::COMMAND_LIST_THREADS);
  v1::ListThreadsRequest all;
  all.set_page_size(UINT32_MAX);
  return status.ok() ? List(jvm, all, request.dump(), *reply.mutable_list()) : status;
}

absl::Status Answer(Jvm& jvm, const v1::ListDeadlocksRequest& request,
                    v1::ListDeadlocksResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  if (!jvm.Unavailable(wire::FEATURE_LOCK_OWNERS).empty())
    return NoData(jvm, "deadlock detection", wire::FEATURE_LOCK_OWNERS, {});
  const std::vector<v1::Deadlock> deadlocks = jvm.wait_graph.Deadlocks(jvm.waits);
  const auto page = Page(deadlocks, request, reply);
  if (!page.ok()) return page.status();
  reply.mutable_deadlocks()->Assign(page->begin(), page->end());
  *reply.mutable_jvm() = jvm.Describe();
  AddMissing(jvm,
             {wire::FEATURE_MONITOR_WAITS, wire::FEATURE_LOCK_WAITS, wire::FEATURE_MONITOR_OWNERS,
              wire::FEATURE_VIRTUAL_THREAD_PARKS},
             *reply.mutable_missing());
  return absl::OkStatus();
}

}  // namespace jvmtap::daemon

#include <google/protobuf/util/time_util.h>

#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"

namespace jvmtap::daemon {
namespace {

absl::Status List(const Jvm& jvm, const v1::ListThreadsRequest& request, bool with_stacks,
                  v1::ListThreadsResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  std::vector<v1::Thread> threads = jvm.threads.Describe(with_stacks);
  if (jvm.threads.time_ns() == 0) {
    const std::string* saved = jvm.documents.Find(Jvm::kThreadsDocument);
    if (saved == nullptr || jvm.connected())
      return NoData(
          jvm, "thread list", wire::v1::FEATURE_THREADS,
          absl::UnavailableError(jvm.bundle_number != 0
                                     ? "a bundle has one only if it was exported without --until"
                                     : "none has arrived yet"));
    const auto list = ParseStored<v1::ListThreadsResponse>(*saved);
    threads.assign(list.threads().begin(), list.threads().end());
  }
  const auto page = Page(threads, request, reply);
  if (!page.ok()) return page.status();
  reply.mutable_threads()->Assign(page->begin(), page->end());
  *reply.mutable_jvm() = jvm.Describe();
  *reply.mutable_age() = google::protobuf::util::TimeUtil::NanosecondsToDuration(
      jvm.AgeNs(jvm.threads.time_ns() != 0 ? jvm.threads.time_ns() : jvm.now_ns()));
  return absl::OkStatus();
}

absl::Status ListThreads(Jvm& jvm, const v1::ListThreadsRequest& request,
                         v1::ListThreadsResponse& reply) {
  return List(jvm, request, false, reply);
}

absl::Status RefreshThreads(Jvm& jvm, const v1::RefreshThreadsRequest& request,
                            v1::RefreshThreadsResponse& reply) {
  const absl::Status status =
      jvm.Command(request.dump() ? wire::v1::COMMAND_DUMP_THREADS : wire::v1::COMMAND_LIST_THREADS);
  v1::ListThreadsRequest all;
  all.set_page_size(UINT32_MAX);
  return status.ok() ? List(jvm, all, request.dump(), *reply.mutable_list()) : status;
}

absl::Status ListDeadlocks(Jvm& jvm, const v1::ListDeadlocksRequest& request,
                           v1::ListDeadlocksResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  if (!jvm.Unavailable(wire::v1::FEATURE_LOCK_OWNERS).empty())
    return NoData(jvm, "deadlock detection", wire::v1::FEATURE_LOCK_OWNERS, {});
  std::vector<v1::Deadlock> deadlocks = jvm.wait_graph.Deadlocks(jvm.waits);
  if (const std::string* saved = jvm.documents.Find(Jvm::kDeadlocksDocument);
      saved != nullptr && jvm.is_restored()) {
    const auto list = ParseStored<v1::ListDeadlocksResponse>(*saved);
    deadlocks.assign(list.deadlocks().begin(), list.deadlocks().end());
  }
  const auto page = Page(deadlocks, request, reply);
  if (!page.ok()) return page.status();
  reply.mutable_deadlocks()->Assign(page->begin(), page->end());
  *reply.mutable_jvm() = jvm.Describe();
  AddMissing(jvm,
             {wire::v1::FEATURE_MONITOR_WAITS, wire::v1::FEATURE_LOCK_WAITS,
              wire::v1::FEATURE_MONITOR_OWNERS, wire::v1::FEATURE_VIRTUAL_THREAD_PARKS},
             *reply.mutable_missing());
  return absl::OkStatus();
}

}  // namespace

void AddThreadCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, ListThreads);
  AddJvmCall(registry, calls, RefreshThreads);
  AddJvmCall(registry, calls, ListDeadlocks);
}

}  // namespace jvmtap::daemon

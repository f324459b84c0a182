#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"
#include "proto/conventions.h"

namespace jvmtap::daemon {
namespace {

absl::Status ListJvms(Registry& registry, const v1::ListJvmsRequest& request,
                      v1::ListJvmsResponse& reply) {
  const std::vector<std::shared_ptr<Jvm>> all = registry.List();
  const auto page = Page(all, request, reply);
  if (!page.ok()) return page.status();
  for (const std::shared_ptr<Jvm>& jvm : *page) {
    const absl::MutexLock lock(&jvm->mutex);
    *reply.add_jvms() = jvm->Describe();
  }
  return absl::OkStatus();
}

absl::Status GetStatus(Jvm& jvm, const v1::GetStatusRequest& /*request*/,
                       v1::GetStatusResponse& reply) {
  const absl::MutexLock lock(&jvm.mutex);
  *reply.mutable_jvm() = jvm.Describe();
  for (int feature = wire::v1::Feature_MIN + 1; feature <= wire::v1::Feature_MAX; ++feature) {
    *reply.add_features() = DescribeFeature(jvm, static_cast<wire::v1::Feature>(feature));
  }
  v1::Feature& history = *reply.add_features();
  history.set_name("history");
  history.set_unavailable(jvm.history_fault);
  *reply.mutable_events() = jvm.events;
  reply.mutable_statistics()->Assign(jvm.statistics.begin(), jvm.statistics.end());
  reply.set_daemon_version(kVersion);
  return absl::OkStatus();
}

absl::Status ResetAgent(Jvm& jvm, const v1::ResetAgentRequest& request,
                        v1::ResetAgentResponse& /*reply*/) {
  absl::Status status;
  if (request.metadata()) status.Update(jvm.Command(wire::v1::COMMAND_RESET_METADATA));
  if (request.statistics() && status.ok())
    status.Update(jvm.Command(wire::v1::COMMAND_RESET_STATISTICS));
  return status;
}

}  // namespace

void AddStatusCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, GetStatus);
  AddJvmCall(registry, calls, ResetAgent);
  calls.Add<v1::ListJvmsRequest, v1::ListJvmsResponse>(
      std::bind_front(ListJvms, std::ref(registry)));
}

}  // namespace jvmtap::daemon

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cli/fleet_commands.h"
#include "client/cli/fleet_query.h"
#include "client/cli/lock_keys.h"
#include "client/fleet/lock_sum.h"

namespace jvmtap::cli {
namespace {

void RefuseKeysOfOneJvm(const v1::QueryLocksRequest& request) {
  for (const v1::LockKey key :
       {v1::LOCK_KEY_LOCK, v1::LOCK_KEY_WAITER_THREAD, v1::LOCK_KEY_OWNER_THREAD}) {
    if (std::ranges::count(request.group_by(), key) == 0) continue;
    throw UsageError(absl::StrCat("--by ", KeyName(key),
                                  " means nothing across JVMs: use a class, pool, frame or stack"));
  }
}

}  // namespace

// The command for one JVM does the work, with the sum of all JVMs in the daemon's place. So it has
// the same filters and formats.
absl::Status RunFleetLocks(const Invocation& invocation) {
  using render::Unit;
  const FleetFigure rate{{"waited_per_second", Unit::kNanoseconds}, 10'000'000};
  const FleetFigure total{{"total", Unit::kNanoseconds}};
  const FleetFigure count{{"count", Unit::kCount}};
  const FleetFigure p99{{"p99", Unit::kNanoseconds}, 10'000'000};
  FleetQuery query(invocation, {rate, total, count, p99}, RunsInRange(invocation));

  Invocation merged = invocation;
  // The overview is of lock objects, which JVMs do not share.
  if (invocation.format == render::Format::kTable && !invocation.Has("--by") &&
      !invocation.Has("--waits") && !invocation.Has("--idle") && !invocation.Has("--reentry")) {
    merged.options["--by"] = {"lock-class,owner-frame"};
  }
  merged.server.stand_in = [&](const google::protobuf::Message& asked,
                               google::protobuf::Message& answer) {
    v1::QueryLocksRequest request = dynamic_cast<const v1::QueryLocksRequest&>(asked);
    RefuseKeysOfOneJvm(request);
    const uint32_t page_size = request.page_size();
    request.set_page_size(UINT32_MAX);
    request.set_histograms(true);
    fleet::LockSum sum;
    const absl::Status status = query.Ask<v1::QueryLocksResponse>(
        request, [&](const v1::QueryLocksResponse& reply, v1::FleetMember& member) {
          sum.Add(reply);
          for (const std::string& note : LossNotes(reply.events())) member.add_notes(note);
          for (const std::string& note : MissingNotes(reply.missing())) member.add_notes(note);
          if (!reply.has_range()) return;
          rate.Set(member, AmountPerSecond(reply.total().total_ns(), reply.range()));
          total.Set(member, reply.total().total_ns());
          if (request.scope() == v1::WAIT_SCOPE_REENTRY) return;
          count.Set(member, reply.total().count());
          if (reply.total().count() > 0) p99.Set(member, reply.total().p99_ns());
        });
    auto& result = dynamic_cast<v1::QueryLocksResponse&>(answer);
    *query.report().mutable_locks() = result = sum.Result(page_size);
    result.mutable_jvm()->set_name(query.Subject());
    result.mutable_jvm()->set_state(v1::JVM_STATE_RUNNING);
    return status;
  };
  merged.take_report = [&](const render::Report& report) { query.Print(report); };
  return LocksCommand().run(merged);
}

}  // namespace jvmtap::cli

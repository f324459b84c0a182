#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::cli {
namespace {

using render::Unit;

absl::Status Run(const Invocation& invocation) {
  const bool for_people = invocation.format == render::Format::kTable;
  const std::string by =
      invocation.Has("--by") ? invocation.Value("--by") : "lock-class,waiter-stack";
  v1::QueryLocksRequest request;
  request.set_jvm(invocation.Value("JVM"));
  *request.mutable_range() = invocation.Range("--since", "--until");
  request.set_page_size(invocation.Number("--limit", for_people ? 10 : UINT32_MAX));
  render::Report report;
  report.table.stack_lines = invocation.Number("--depth", 8);
  report.table.columns = {{"total", Unit::kNanoseconds},
                          {"count", Unit::kCount},
                          {"p50", Unit::kNanoseconds},
                          {"p99", Unit::kNanoseconds},
                          {"max", Unit::kNanoseconds}};
  for (const absl::string_view key : absl::StrSplit(by, ',')) {
    if (key != "lock-class" && key != "waiter-stack")
      throw UsageError("--by takes lock-class and waiter-stack");
    request.add_group_by(key == "lock-class" ? v1::LOCK_KEY_LOCK_CLASS : v1::LOCK_KEY_WAITER_STACK);
    report.table.columns.push_back(key == "lock-class"
                                       ? render::Column{"lock_class"}
                                       : render::Column{"waiter_stack", Unit::kStack});
  }
  const auto reply = invocation.Call<v1::QueryLocksResponse>(request);
  if (!reply.ok()) return reply.status();
  for (const v1::LockRow& row : reply->rows()) {
    std::vector<render::Cell>& cells = report.table.rows.emplace_back();
    for (const uint64_t number :
         {row.total_ns(), row.count(), row.p50_ns(), row.p99_ns(), row.max_ns()}) {
      cells.emplace_back(static_cast<int64_t>(number));
    }
    for (const int key : request.group_by()) {
      cells.push_back(key == v1::LOCK_KEY_LOCK_CLASS ? render::Cell(row.lock_class())
                                                     : render::StackLines(row.waiter_stack()));
    }
  }
  report.notes = LossNotes(reply->events());
  invocation.Print(report, *reply, &reply->jvm());
  return absl::OkStatus();
}

}  // namespace

Command LocksCommand() {
  return {"locks",
          "Show the time that threads lost waiting for locks",
          {{"--by", "KEYS", "Group by these, with commas between: lock-class, waiter-stack"},
           {"--since", "TIME", "From a duration ago (5m) or a time (2027-01-02T03:12)"},
           {"--until", "TIME", "Up to a duration ago or a time"},
           {"--limit", "N", "At most this many rows; 10 in a table, otherwise all"},
           {"--depth", "N", "Frames to show of each stack in a table; 8"},
           JvmArgument()},
          "  jvmtap locks shop --since 5m\n  jvmtap locks shop --by waiter-stack --format folded\n",
          Run,
          {},
          true};
}

}  // namespace jvmtap::cli

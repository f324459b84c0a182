#include "absl/strings/str_cat.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::cli {
namespace {

using render::Unit;

absl::Status RunDeadlocks(const Invocation& invocation) {
  const size_t depth = invocation.Number("--depth", 12);
  v1::ListDeadlocksRequest request;
  request.set_jvm(invocation.Value("JVM"));
  request.set_page_size(UINT32_MAX);
  const auto reply = invocation.Call<v1::ListDeadlocksResponse>(request);
  if (!reply.ok()) return reply.status();

  render::Report report;
  report.show_table = false;
  report.table.columns = {{"deadlock", Unit::kNumber},
                          {"thread"},
                          {"waits_for"},
                          {"held_by"},
                          {"waited", Unit::kNanoseconds},
                          {"stack", Unit::kStack}};
  const int count = reply->deadlocks_size();
  report.text = absl::StrCat(Title(reply->jvm()), ": ", count == 0 ? "no" : absl::StrCat(count),
                             count > 1 ? " deadlocks\n" : " deadlock\n");
  for (int number = 1; number <= count; ++number) {
    const auto& links = reply->deadlocks(number - 1).links();
    absl::StrAppend(&report.text, "\nDeadlock ", number, ", of ", links.size(), " threads\n");
    for (int i = 0; i < links.size(); ++i) {
      const std::string thread = render::ThreadText(links[i].waiter());
      const std::string lock = render::LockText(links[i].lock());
      const std::string owner = render::ThreadText(links[(i + 1) % links.size()].waiter());
      const int64_t wait_ns = links[i].wait_ns();
      const std::vector<std::string> stack = render::StackLines(links[i].waiter().stack());
      report.table.rows.push_back({number, thread, lock, owner, wait_ns, stack});
      absl::StrAppend(
          &report.text, "  ",
          render::Printable(absl::StrCat(thread, " has waited ", render::Duration(wait_ns), " for ",
                                         lock, ", held by ", owner)),
          "\n", render::StackText(stack, depth, 6));
    }
  }
  report.notes = MissingNotes(reply->missing());
  invocation.Print(report, *reply, &reply->jvm());
  return absl::OkStatus();
}

}  // namespace

Command DeadlocksCommand() {
  return {"deadlocks",
          "Show threads that wait for each other in a cycle",
          {{"--depth", "N", "Frames to show of each stack; 12"}, JvmArgument()},
          "  jvmtap deadlocks shop\n",
          RunDeadlocks};
}

}  // namespace jvmtap::cli

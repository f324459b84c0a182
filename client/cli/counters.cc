#include "absl/strings/str_cat.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "jvmtap/v1/counters.pb.h"

namespace jvmtap::cli {
namespace {

absl::Status Run(const Invocation& invocation) {
  v1::GetCountersRequest request;
  request.set_jvm(invocation.Value("JVM"));
  for (const std::string& glob : invocation.Values("--match")) request.add_globs(glob);
  const auto reply = invocation.Call<v1::GetCountersResponse>(request);
  if (!reply.ok()) return reply.status();
  render::Report report;
  report.show_table = false;
  report.table.columns = {{"name"}, {"value"}};
  for (const v1::Counter& counter : reply->counters()) {
    const std::string value = counter.has_text() ? absl::StrCat("\"", counter.text(), "\"")
                                                 : absl::StrCat(counter.number());
    absl::StrAppend(&report.text, render::Printable(absl::StrCat(counter.name(), "=", value)),
                    "\n");
    report.table.rows.push_back(
        {counter.name(), counter.has_text() ? render::Cell(counter.text()) : counter.number()});
  }
  if (reply->counters().empty()) report.notes.emplace_back("no counter matches");
  invocation.Print(report, *reply, &reply->jvm());
  return absl::OkStatus();
}

}  // namespace

Command CountersCommand() {
  return {"counters",
          "Print HotSpot's performance counters, as jcmd PerfCounter.print does",
          {{"--match", "GLOB", "Only counters whose name matches; may be repeated", true},
           JvmArgument()},
          "  jvmtap counters shop\n  jvmtap counters shop --match 'sun.rt.safepoint*' --match "
          "'sun.gc.collector.*'\n",
          Run};
}

}  // namespace jvmtap::cli

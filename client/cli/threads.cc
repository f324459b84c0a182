#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_cat.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "jvmtap/v1/threads.pb.h"

namespace jvmtap::cli {
namespace {

using render::Unit;

absl::StatusOr<v1::ListThreadsResponse> Fetch(const Invocation& invocation) {
  v1::RefreshThreadsRequest refresh;
  refresh.set_jvm(invocation.Value("JVM"));
  refresh.set_dump(invocation.Has("--dump"));
  const Client client(invocation.server,
                      refresh.dump() ? absl::Seconds(10) : absl::Milliseconds(500));
  const auto fresh = client.Call<v1::RefreshThreadsResponse>(refresh);
  if (fresh.ok()) return fresh->list();
  if (refresh.dump()) return fresh.status();
  // The JVM is paused or gone, or the caller may only read. The last list serves, with its age.
  v1::ListThreadsRequest request;
  request.set_jvm(refresh.jvm());
  request.set_page_size(UINT32_MAX);
  return invocation.Call<v1::ListThreadsResponse>(request);
}

absl::Status RunThreads(const Invocation& invocation) {
  const auto reply = Fetch(invocation);
  if (!reply.ok()) return reply.status();
  render::Report report;
  report.text = absl::StrCat(
      Title(reply->jvm()), ": ", reply->threads_size(), " platform threads, listed ",
      render::Duration(google::protobuf::util::TimeUtil::DurationToNanoseconds(reply->age())),
      " ago\n\n");
  report.table.columns = {{"id", Unit::kNumber},
                          {"thread"},
                          {"state"},
                          {"cpu", Unit::kNumber},
                          {"cpu_total", Unit::kNanoseconds},
                          {"still_for", Unit::kNanoseconds},
                          {"waits_for"},
                          {"held_by"}};
  if (invocation.Has("--dump")) report.table.columns.push_back({"stack", Unit::kStack});
  for (const v1::Thread& thread : reply->threads()) {
    report.table.rows.push_back({thread.party().thread_id(), thread.party().thread_name(),
                                 thread.state(),
                                 thread.has_cpu_share() ? render::Percent(thread.cpu_share()) : "",
                                 thread.cpu_ns() > 0 ? render::Cell(thread.cpu_ns()) : "",
                                 thread.still_ns() > 0 ? render::Cell(thread.still_ns()) : "",
                                 thread.has_waits_for() ? render::LockText(thread.waits_for()) : "",
                                 thread.has_owner() ? render::ThreadText(thread.owner()) : ""});
    if (invocation.Has("--dump"))
      report.table.rows.back().emplace_back(render::StackLines(thread.party().stack()));
  }
  invocation.Print(report, *reply, &reply->jvm());
  return absl::OkStatus();
}

}  // namespace

Command ThreadsCommand() {
  return {"threads",
          "List the threads with their state, CPU use and what they wait for",
          {{"--dump", "",
            "Also take stacks, which stops each thread briefly; on JDK 8 and 11, the JVM"},
           JvmArgument()},
          "  jvmtap threads shop\n  jvmtap threads shop --dump\n",
          RunThreads};
}

}  // namespace jvmtap::cli

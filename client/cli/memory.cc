#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_cat.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "jvmtap/v1/memory.pb.h"

namespace jvmtap::cli {
namespace {

using google::protobuf::util::TimeUtil;
using render::Unit;

render::Report Heading(const v1::GetMemoryResponse& memory, const std::string& what) {
  render::Report report;
  report.text =
      absl::StrCat(Title(memory.jvm()), ": ", what, ", read ",
                   render::Duration(TimeUtil::DurationToNanoseconds(memory.age())), " ago\n\n");
  if (!memory.stale().empty())
    report.notes.push_back("these figures are not being renewed: " + memory.stale());
  return report;
}

render::Report Summary(const v1::GetMemoryResponse& memory, const std::string& what) {
  render::Report report = Heading(memory, what);
  report.table.columns = {{"category"}, {"committed", Unit::kBytes}, {"reserved", Unit::kBytes}};
  const auto add = [&](const v1::MemoryCategory& category) {
    report.table.rows.push_back(
        {category.name(), category.committed_bytes(), category.reserved_bytes()});
  };
  add(memory.summary().total());
  std::ranges::for_each(memory.summary().categories(), add);
  return report;
}

template <typename Request>
Request Labelled(const Invocation& invocation) {
  const std::vector<std::string>& words = invocation.Values("JVM_AND_LABEL");
  if (words.empty() || words.size() > 2)
    throw UsageError("give a JVM and a label, or just a label where there is only one JVM");
  Request request;
  if (words.size() == 2) request.set_jvm(words.front());
  request.set_label(words.back());
  return request;
}

absl::Status Show(const Invocation& invocation) {
  v1::GetMemoryRequest request;
  request.set_jvm(invocation.Value("JVM"));
  const auto reply = invocation.Call<v1::GetMemoryResponse>(request);
  if (!reply.ok()) return reply.status();
  invocation.Print(Summary(*reply, "native memory"), *reply, &reply->jvm());
  return absl::OkStatus();
}

absl::Status Baseline(const Invocation& invocation) {
  const auto request = Labelled<v1::CreateBaselineRequest>(invocation);
  const auto reply = invocation.Call<v1::CreateBaselineResponse>(request);
  if (!reply.ok()) return reply.status();
  const v1::GetMemoryResponse& memory = reply->memory();
  render::Report report = Summary(memory, "");
  report.text = absl::StrCat(
      Title(memory.jvm()), ": saved baseline '", render::Printable(request.label()), "' with ",
      render::Bytes(memory.summary().total().committed_bytes()), " committed\n");
  report.show_table = false;
  invocation.Print(report, *reply, &memory.jvm());
  return absl::OkStatus();
}

absl::Status Diff(const Invocation& invocation) {
  const auto request = Labelled<v1::DiffMemoryRequest>(invocation);
  // So that what has just happened shows. If the JVM is paused or gone, or the caller may only
  // read, the last reading serves, and the answer gives its age.
  v1::RefreshMemoryRequest refresh;
  refresh.set_jvm(request.jvm());
  Client(invocation.server, absl::Milliseconds(500))
      .Call<v1::RefreshMemoryResponse>(refresh)
      .IgnoreError();
  const auto reply = invocation.Call<v1::DiffMemoryResponse>(request);
  if (!reply.ok()) return reply.status();

  const v1::MemorySummary& now = reply->memory().summary();
  const int64_t elapsed_ns = TimeUtil::TimestampToNanoseconds(now.time()) -
                             TimeUtil::TimestampToNanoseconds(reply->baseline().time());
  render::Report report =
      Heading(reply->memory(), absl::StrCat("native memory in the ", render::Duration(elapsed_ns),
                                            " since '", render::Printable(request.label()), "'"));
  report.table.columns = {{"category"},
                          {"committed", Unit::kBytes},
                          {"committed_change", Unit::kBytesChange},
                          {"reserved", Unit::kBytes},
                          {"reserved_change", Unit::kBytesChange}};
  const auto add = [&](const v1::MemoryCategory& size, const v1::MemoryCategory& change) {
    report.table.rows.push_back({change.name(), size.committed_bytes(), change.committed_bytes(),
                                 size.reserved_bytes(), change.reserved_bytes()});
  };
  add(now.total(), reply->total_change());
  for (const v1::MemoryCategory& change : reply->changes()) {
    const bool changed = change.committed_bytes() != 0 || change.reserved_bytes() != 0;
    if (!changed && invocation.format == render::Format::kTable) continue;
    const auto size = std::ranges::find(now.categories(), change.name(), &v1::MemoryCategory::name);
    add(size != now.categories().end() ? *size : v1::MemoryCategory(), change);
  }
  invocation.Print(report, *reply, &reply->memory().jvm());
  return absl::OkStatus();
}

}  // namespace

Command MemoryCommand() {
  const Option words{"JVM_AND_LABEL", "",
                     "The JVM, which is optional where there is only one, and the baseline's label",
                     true};
  return {"memory",
          "Show the JVM's native memory by category, and how it has changed",
          {JvmArgument()},
          "  jvmtap memory shop\n  jvmtap memory baseline shop morning\n  jvmtap memory diff shop "
          "morning\n",
          Show,
          {{"baseline",
            "Save the present figures under a label",
            {words},
            "  jvmtap memory baseline shop morning\n",
            Baseline},
           {"diff",
            "Show what has changed since a baseline",
            {words},
            "  jvmtap memory diff shop morning\n",
            Diff}}};
}

}  // namespace jvmtap::cli

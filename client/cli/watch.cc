#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "client/cli/command.h"
#include "client/cli/events_stream.h"
#include "client/render/text.h"
#include "proto/tally.h"

namespace jvmtap::cli {
namespace {

// Sums events by their kind, their thread's pool and their place.
class WatchSummary {
 public:
  void Add(const v1::Event& event) {
    Key key{event.kind(), render::PoolText(event.thread()),
            render::FrameText(event.thread().frame())};
    if (rows_.size() >= kMaxRows && !rows_.contains(key)) key = {event.kind(), "(others)", ""};
    rows_[key].Add(event.duration_ns());
  }

  render::Report Report(bool is_timed) const {
    render::Report report;
    report.table.columns = is_timed ? render::DurationColumns()
                                    : std::vector<render::Column>{{"count", render::Unit::kCount}};
    report.table.columns.insert(report.table.columns.end(), {{"kind"}, {"threads"}, {"at"}});
    for (const auto& [key, tally] : rows_) {
      const v1::Durations durations = ToDurations(tally);
      std::vector<render::Cell> row = is_timed ? render::DurationCells(durations)
                                               : std::vector<render::Cell>{durations.count()};
      row.insert(row.end(), key.begin(), key.end());
      report.table.rows.push_back(row);
    }
    std::ranges::stable_sort(report.table.rows, std::greater(),
                             [](const auto& row) { return row.front(); });
    return report;
  }

 private:
  static constexpr size_t kMaxRows = 1000;
  using Key = std::array<std::string, 3>;

  std::map<Key, Tally> rows_;
};

absl::Status RunWatch(const Invocation& invocation, v1::SubscribeRequest request) {
  const std::vector<std::string>& words = invocation.Values("TARGET");
  if (words.empty() || words.size() > 2 || words.back().find('.') == std::string::npos)
    throw UsageError("name one class with its package and a member, as in com.shop.Cart.total");
  if (words.size() == 2) request.set_jvm(words.front());
  request.set_target(words.back());
  if (!invocation.Has("--summary")) return StreamEvents(invocation, request);
  if (invocation.format == render::Format::kJson || invocation.Has("--stacks"))
    throw UsageError("--summary goes with neither --format json nor --stacks");
  WatchSummary summary;
  const absl::Status status =
      StreamEvents(invocation, request, [&](const v1::Event& event) { summary.Add(event); });
  render::Report report = summary.Report(request.kinds(0) == "method-call");
  if (invocation.Number("--one-in", 1) > 1)
    report.notes.push_back(
        absl::StrCat("these are one in ", invocation.Value("--one-in"), " of the events"));
  if (status.ok() || !report.table.rows.empty()) invocation.Print(report, request, nullptr);
  return status;
}

absl::Status WatchField(const Invocation& invocation) {
  v1::SubscribeRequest request;
  if (invocation.Has("--reads") || !invocation.Has("--writes")) request.add_kinds("field-read");
  if (invocation.Has("--writes") || !invocation.Has("--reads")) request.add_kinds("field-write");
  return RunWatch(invocation, request);
}

absl::Status WatchMethod(const Invocation& invocation) {
  v1::SubscribeRequest request;
  request.add_kinds("method-call");
  if (invocation.Has("--threshold"))
    *request.mutable_threshold() = DurationOf(invocation, "--threshold");
  return RunWatch(invocation, request);
}

std::vector<Option> WatchOptions(const std::string& target, std::vector<Option> own) {
  own.push_back(
      {"--summary", "", "At the end, print sums by thread pool and place instead of each event"});
  own.push_back({"TARGET", "", target + ", after the JVM if there are several", true});
  return StreamOptions(own, "30 s");
}

}  // namespace

Command WatchCommand() {
  return {"watch",
          "See who uses a field, or time a method; slows the JVM, and needs the agent's watches=on",
          {},
          "  jvmtap watch field shop com.shop.Cart.total\n  jvmtap watch method shop "
          "com.shop.Cart.add\n",
          [](const Invocation&) -> absl::Status {
            throw UsageError("say what to watch: field or method");
          },
          {{"field",
            "Report who reads or writes a field, never its value. Watched threads run interpreted",
            WatchOptions("CLASS.FIELD",
                         {{"--reads", "", "Only reads"}, {"--writes", "", "Only writes"}}),
            "  jvmtap watch field shop com.shop.Cart.total --writes --threads 'http-*' --stacks\n",
            WatchField},
           {"method",
            "Time the calls of a method. They run interpreted, so work takes longer than usual",
            WatchOptions("CLASS.METHOD",
                         {{"--threshold", "DURATION", "Only calls that last this long"}}),
            "  jvmtap watch method shop com.shop.Cart.add --for 10s --summary\n", WatchMethod}}};
}

}  // namespace jvmtap::cli

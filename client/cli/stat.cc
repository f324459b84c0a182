#include <cstdio>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/command.h"
#include "client/cli/stat_columns.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

// jstat's options have one dash, and its -h is not help.
void Respell(std::vector<std::string>& words) {
  for (std::string& word : words) {
    if (word.size() < 2 || word[0] != '-' || word[1] == '-') continue;
    const bool is_header =
        word[1] == 'h' && word.find_first_not_of("0123456789", 2) == std::string::npos;
    if (word == "-t") {
      word = "--timestamp";
    } else if (is_header) {
      word = word == "-h" ? "--header" : "--header=" + word.substr(2);
    } else {
      word = "--option=" + word.substr(1);
    }
  }
}

absl::Duration Interval(const std::string& text) {
  absl::Duration interval;
  const bool has_unit = text.ends_with('s');
  if (!absl::ParseDuration(has_unit ? text : text + "ms", &interval) ||
      interval <= absl::ZeroDuration()) {
    throw UsageError(absl::StrCat("'", text, "' is not an interval such as 500, 500ms or 2s"));
  }
  return interval;
}

std::string Line(const std::vector<StatCell>& row, std::string StatCell::* part) {
  std::string line;
  for (const StatCell& cell : row) {
    const int width = static_cast<int>(std::max(cell.width, cell.heading.size()));
    absl::StrAppendFormat(&line, "%s%*s", line.empty() ? "" : " ", cell.is_text ? -width : width,
                          render::Printable(cell.*part));
  }
  return line + "\n";
}

absl::Status RunStat(const Invocation& invocation) {
  const std::string option = invocation.Value("--option");
  if (option == "options") {
    std::printf("-%s\n", absl::StrJoin(StatOptions(), "\n-").c_str());
    return absl::OkStatus();
  }
  if (std::ranges::count(StatOptions(), option) == 0)
    throw UsageError("give one of -" + absl::StrJoin(StatOptions(), ", -"));
  if (invocation.format != render::Format::kTable)
    throw UsageError("stat prints only jstat's form: use jvmtap counters for others");
  const absl::Duration interval =
      invocation.Has("INTERVAL") ? Interval(invocation.Value("INTERVAL")) : absl::ZeroDuration();
  const uint32_t count = invocation.Number("COUNT", invocation.Has("INTERVAL") ? UINT32_MAX : 1);
  const uint32_t header_every = invocation.Number("--header", 0);

  const Client client(invocation.server);
  v1::GetCountersRequest request;
  request.set_jvm(invocation.Value("JVM"));
  const absl::Time start = absl::Now();
  for (uint32_t line = 0; line < count; ++line) {
    absl::SleepFor(start + line * interval - absl::Now());
    const auto reply = client.Call<v1::GetCountersResponse>(request);
    if (!reply.ok()) return reply.status();
    request.set_jvm(reply->jvm().id());
    const std::vector<StatCell> row = StatRow(option, invocation.Has("--timestamp"), *reply);
    render::Report report;
    report.show_table = false;
    if (line == 0 || (header_every != 0 && line % header_every == 0))
      report.text = Line(row, &StatCell::heading);
    report.text += Line(row, &StatCell::value);
    invocation.Print(report, *reply, &reply->jvm());
    if (HasEnded(reply->jvm())) break;
  }
  return absl::OkStatus();
}

}  // namespace

Command StatCommand() {
  Command command{
      "stat",
      "Print what jstat prints, with the columns of the JVM's own JDK",
      {{"--option", "NAME", "Written as in jstat: -" + absl::StrJoin(StatOptions(), " -")},
       {"--timestamp", "", "Or -t: begin each line with the JVM's uptime"},
       {"--header", "N", "Or -hN: repeat the header every N lines"},
       JvmArgument(),
       {"INTERVAL", "", "Print again after this many milliseconds, or such as 2s"},
       {"COUNT", "", "How many lines; otherwise until the JVM ends"}},
      "  jvmtap stat -gcutil shop\n  jvmtap stat -gc -t -h10 shop 1s 60\n",
      RunStat};
  command.respell = Respell;
  return command;
}

}  // namespace jvmtap::cli

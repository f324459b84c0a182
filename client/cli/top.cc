#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "client/cli/command.h"
#include "client/cli/terminal.h"
#include "client/fleet/fleet.h"
#include "client/render/text.h"
#include "jvmtap/v1/diagnose.pb.h"

namespace jvmtap::cli {
namespace {

constexpr uint32_t kTopSeconds = 60;

struct Overview {
  v1::ListDiagnosesResponse all;
  // Of each diagnosis.
  std::vector<Server> servers;
  std::vector<std::string> failures;
};

// Running JVMs first, and of those the worst.
Overview AskEveryDaemon(const Invocation& invocation, const fleet::Fleet& daemons) {
  v1::ListDiagnosesRequest request;
  request.set_last_seconds(kTopSeconds);
  request.set_page_size(UINT32_MAX);
  std::vector<absl::StatusOr<v1::ListDiagnosesResponse>> replies(invocation.servers.size());
  daemons.ForEach(invocation.timeout, [&](size_t index, const Client& client) {
    replies[index] = client.Call<v1::ListDiagnosesResponse>(request);
  });
  Overview overview;
  std::vector<std::pair<const v1::DiagnoseResponse*, size_t>> found;
  for (size_t i = 0; i < replies.size(); ++i) {
    if (!replies[i].ok()) {
      overview.failures.emplace_back(replies[i].status().message());
      continue;
    }
    for (const v1::DiagnoseResponse& diagnosis : replies[i]->diagnoses())
      found.emplace_back(&diagnosis, i);
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& entry) {
    const v1::DiagnoseResponse& diagnosis = *entry.first;
    if (HasEnded(diagnosis.jvm()))
      return std::pair(false, -static_cast<double>(diagnosis.jvm().data_age().seconds()));
    // No finding is as urgent as a JVM that does not run.
    const bool is_stuck = diagnosis.jvm().state() == v1::JVM_STATE_SILENT ||
                          diagnosis.jvm().state() == v1::JVM_STATE_PAUSED;
    return std::pair(
        true,
        (is_stuck ? 3 : 0) + (diagnosis.findings().empty() ? 0 : diagnosis.findings(0).severity()));
  });
  for (const auto& [diagnosis, index] : found) {
    *overview.all.add_diagnoses() = *diagnosis;
    overview.servers.push_back(invocation.servers[index]);
  }
  return overview;
}

render::Table TopTable(const v1::ListDiagnosesResponse& all) {
  using render::Cell;
  using render::Unit;
  render::Table table{{{"name"},
                       {"id"},
                       {"state"},
                       {"cores", Unit::kNumber},
                       {"stopped", Unit::kNumber},
                       {"lock_waiters", Unit::kNumber},
                       {"heap", Unit::kBytes},
                       {"resident", Unit::kBytes},
                       {"limit", Unit::kBytes},
                       {"threads", Unit::kCount},
                       {"worst_finding"}},
                      {}};
  const auto if_known = [](bool known, Cell cell) { return known ? std::move(cell) : Cell(""); };
  for (const v1::DiagnoseResponse& diagnosis : all.diagnoses()) {
    const v1::Vitals& vitals = diagnosis.vitals();
    table.rows.push_back(
        {diagnosis.jvm().name(), diagnosis.jvm().id().substr(0, 8), StateName(diagnosis.jvm()),
         if_known(vitals.has_cpu_cores(), absl::StrFormat("%.2f", vitals.cpu_cores())),
         if_known(vitals.has_stopped_share(), render::Percent(vitals.stopped_share())),
         if_known(vitals.has_lock_waiters(), absl::StrFormat("%.1f", vitals.lock_waiters())),
         if_known(vitals.has_heap_used_bytes(), vitals.heap_used_bytes()),
         if_known(vitals.has_resident_bytes(), vitals.resident_bytes()),
         if_known(vitals.has_memory_limit_bytes(), vitals.memory_limit_bytes()),
         if_known(vitals.has_threads(), vitals.threads()),
         diagnosis.findings().empty() ? "" : diagnosis.findings(0).title()});
  }
  return table;
}

// What a command prints about one JVM, over the same minute.
std::string OutputOf(const Command& command, Invocation invocation, const Server& server,
                     const v1::Jvm& jvm) {
  for (const Option& option : command.options) invocation.options[option.name] = {};
  invocation.options["JVM"] = {jvm.id()};
  if (command.name != "memory") {
    const int64_t since = jvm.start_time().seconds() + jvm.uptime().seconds() - kTopSeconds;
    invocation.options["--since"] = {
        absl::FormatTime(absl::FromUnixSeconds(since), absl::UTCTimeZone())};
  }
  invocation.server = server;
  std::string text;
  invocation.take_report = [&](const render::Report& report) {
    const render::Output output = render::Render(report, jvm, render::Format::kTable);
    text += output.out + output.err;
  };
  const absl::Status status = command.run(invocation);
  return status.ok() ? text : render::Printable(std::string(status.message()));
}

class TopScreen {
 public:
  TopScreen(const Invocation& invocation, const fleet::Fleet& daemons)
      : invocation_(invocation), daemons_(daemons) {}

  void Run() {
    while (true) {
      if (absl::Now() >= due_) Refresh();
      Draw();
      for (const char key : terminal_.ReadKeys(due_ - absl::Now())) {
        if (key == 'q') return;
        Obey(key);
      }
    }
  }

 private:
  void Refresh() {
    const std::string marked_id = overview_.servers.empty() ? "" : Marked().id();
    overview_ = AskEveryDaemon(invocation_, daemons_);
    const auto& diagnoses = overview_.all.diagnoses();
    const auto same = std::ranges::find(
        diagnoses, marked_id,
        [](const v1::DiagnoseResponse& diagnosis) { return diagnosis.jvm().id(); });
    if (same == diagnoses.end()) view_ = nullptr;
    marked_ = same != diagnoses.end() ? static_cast<int>(same - diagnoses.begin()) : 0;
    lines_ = absl::StrSplit(
        view_ != nullptr ? OutputOf(view_(), invocation_, overview_.servers[marked_], Marked())
                         : render::ToText(TopTable(overview_.all)),
        '\n');
    due_ = absl::Now() + absl::Seconds(2);
  }

  void Draw() {
    const int room = static_cast<int>(terminal_.Height()) - 3;
    // The list keeps its heading, and scrolls with the mark.
    const int first =
        view_ != nullptr
            ? scroll_ = std::clamp(scroll_, 0, std::max(0, static_cast<int>(lines_.size()) - room))
            : std::max(0, marked_ + 2 - room);
    std::vector<std::string> screen = {
        absl::StrCat("jvmtap top at ",
                     absl::FormatTime("%H:%M:%S", absl::Now(), render::ZoneAt(absl::Now())),
                     ", over the last minute. ", "JVMs: ", overview_.servers.size(),
                     overview_.failures.empty()
                         ? ""
                         : absl::StrCat("; ", overview_.failures.size(), " daemons failed: ",
                                        render::Printable(overview_.failures[0]))),
        "up/down move   enter diagnose   l locks   g gc   m memory   s safepoints   t threads   "
        "esc list   q quit",
        ""};
    screen.insert(screen.end(), lines_.begin() + first, lines_.end());
    if (view_ == nullptr) screen[3] = lines_[0];
    terminal_.Draw(screen,
                   view_ == nullptr && !overview_.servers.empty() ? marked_ - first + 4 : SIZE_MAX);
  }

  void Obey(char key) {
    static const std::map<char, Command (*)()> kViews = {
        {'\r', DiagnoseCommand}, {'d', DiagnoseCommand}, {'l', LocksCommand},
        {'g', GcCommand},        {'m', MemoryCommand},   {'s', SafepointsCommand},
        {'t', ThreadsCommand},   {'\x1b', nullptr}};
    const int page = static_cast<int>(terminal_.Height()) - 4;
    const int step = key == 'j' ? 1 : key == 'k' ? -1 : key == ' ' ? page : key == 'b' ? -page : 0;
    if (view_ != nullptr) {
      scroll_ += step;
    } else {
      marked_ = std::clamp(marked_ + step, 0, std::max(0, overview_.all.diagnoses_size() - 1));
    }
    if (!kViews.contains(key)) return;
    view_ = kViews.at(key);
    scroll_ = 0;
    due_ = absl::InfinitePast();
  }

  const v1::Jvm& Marked() const { return overview_.all.diagnoses(marked_).jvm(); }

  const Invocation& invocation_;
  const fleet::Fleet& daemons_;
  const Terminal terminal_;
  Overview overview_;
  // Null for the list.
  Command (*view_)() = nullptr;
  std::vector<std::string> lines_;
  int marked_ = 0;
  int scroll_ = 0;
  absl::Time due_ = absl::InfinitePast();
};

absl::Status RunTop(const Invocation& invocation) {
  const bool is_live = invocation.format == render::Format::kTable && !invocation.Has("--once") &&
                       isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
  // Before gRPC starts its threads, so that they leave the terminal's signals alone.
  if (is_live) Terminal::BlockSignals();
  const fleet::Fleet daemons(invocation.servers);
  const Overview overview = AskEveryDaemon(invocation, daemons);
  if (overview.failures.size() == invocation.servers.size())
    return absl::UnavailableError(overview.failures[0]);
  if (is_live) {
    TopScreen(invocation, daemons).Run();
  } else {
    invocation.Print({"", TopTable(overview.all), true, overview.failures}, overview.all, nullptr);
  }
  return absl::OkStatus();
}

}  // namespace

Command TopCommand() {
  Command top{"top",
              "Watch all JVMs, worst first, and look into each",
              {{"--once", "", "Print the list and end, as when there is no terminal"}},
              "  jvmtap top\n  jvmtap --server servers.txt top\n",
              RunTop};
  top.takes_many_servers = true;
  return top;
}

}  // namespace jvmtap::cli

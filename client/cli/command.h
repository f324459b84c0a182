// What a CLI command is, and what it is given. Each command is one file that defines one of the
// functions at the end.
#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "client/client.h"
#include "client/fleet/selection.h"
#include "client/render/report.h"
#include "jvmtap/v1/jvm.pb.h"

namespace jvmtap::cli {

// Ends the program with its message and status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Invocation {
  // These are empty or false for an option that was not given.
  bool Has(const std::string& option) const { return !Values(option).empty(); }
  std::string Value(const std::string& option) const {
    return Has(option) ? Values(option).back() : "";
  }
  const std::vector<std::string>& Values(const std::string& option) const {
    return options.at(option);
  }
  // Throws UsageError if it is not a whole number.
  uint32_t Number(const std::string& option, uint32_t otherwise) const;
  // Of a duration before now or a timestamp in each option. Throws UsageError if one is neither.
  v1::TimeRange Range(const std::string& since, const std::string& until) const;

  template <typename Reply>
  absl::StatusOr<Reply> Call(const google::protobuf::Message& request) const {
    return Client(server).Call<Reply>(request);
  }
  // Calls `answer` once, or with --every at that interval until it fails.
  absl::Status Repeat(const std::function<absl::Status()>& answer) const;
  // Adds a note if the JVM's data is not current.
  void Print(render::Report report, const google::protobuf::Message& reply,
             const v1::Jvm* jvm) const;
  static void PrintNotes(const std::vector<std::string>& notes);
  // Reads the files and resolves the names in --server again, since daemons come and go.
  absl::StatusOr<std::vector<Server>> FindServers() const;
  bool WantsStacks() const {
    return format == render::Format::kFolded || format == render::Format::kPprof;
  }
  // Of --timeout, since the program started.
  absl::Duration TimeLeft() const { return start + timeout - absl::Now(); }

  std::map<std::string, std::vector<std::string>> options;
  std::string dir;
  // For a command that asks one daemon.
  Server server;
  // All that --server stands for.
  std::vector<Server> servers;
  std::vector<std::string> server_values;
  Credentials credentials;
  absl::Duration timeout;
  absl::Time start = absl::Now();
  // If set, Print hands the report to this instead.
  std::function<void(const render::Report&)> take_report;
  render::Format format = render::Format::kTable;
  // Folded stacks are drawn as a page.
  bool html = false;
};

struct Option {
  // Such as "--since", or for a positional argument "JVM".
  std::string name;
  // Such as "TIME"; empty for a switch or a positional argument.
  std::string value;
  std::string help;
  bool repeats = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::string examples;
  std::function<absl::Status(const Invocation&)> run;
  std::vector<Command> subcommands = {};
  bool has_folded_format = false;
  // Rewrites the command line, if it is spelled as another program's.
  std::function<void(std::vector<std::string>&)> respell = {};
  // Whether it looks at Invocation::servers itself.
  bool takes_many_servers = false;
};

Option JvmArgument();
Option SinceOption();
Option UntilOption();
Option LabelOption();
using fleet::HasEnded;
std::string GapNote(int64_t gaps);
// For a reply that has no range.
std::string OutsideLifeNote(const v1::Jvm& jvm);
std::string StallsText(const v1::Durations& stalls);
// Such as "shop (pid 4121)".
std::string Title(const v1::Jvm& jvm);
std::string StateName(const v1::Jvm& jvm);
// One for each way in which events were lost.
std::vector<std::string> LossNotes(const v1::EventAccount& events);
// One for each feature.
std::vector<std::string> MissingNotes(
    const google::protobuf::RepeatedPtrField<v1::Feature>& missing);

Command RunCommand();
Command PsCommand();
Command StatusCommand();
Command CountersCommand();
Command StatCommand();
Command SafepointsCommand();
Command GcCommand();
Command LocksCommand();
Command DeadlocksCommand();
Command ThreadsCommand();
Command MemoryCommand();
Command DiagnoseCommand();
Command TopCommand();
Command ExportCommand();
Command EventsCommand();
Command WatchCommand();
Command AttachCommand();
Command DashboardCommand();
Command CopyAgentCommand();

}  // namespace jvmtap::cli

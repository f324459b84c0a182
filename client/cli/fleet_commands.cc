#include "client/cli/fleet_commands.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "client/fleet/fleet.h"

namespace jvmtap::cli {
namespace {

struct FleetForm {
  absl::Status (*run)(const Invocation&);
  // Those of the command's options that still have a meaning.
  std::set<std::string> options;
};

const std::map<std::string, FleetForm>& FleetForms() {
  static const std::map<std::string, FleetForm> kForms = {
      {"locks",
       {RunFleetLocks,
        {"JVM", "--since", "--until", "--by", "--class", "--thread", "--frame", "--owner-thread",
         "--owner-frame", "--pinned", "--waits", "--idle", "--reentry", "--app", "--limit",
         "--depth"}}},
      {"gc", {RunFleetGc, {"JVM", "--since", "--until"}}},
      {"memory", {RunFleetMemory, {"JVM", "--since", "--until"}}},
      {"diagnose", {RunFleetDiagnose, {"JVM", "--since", "--until"}}}};
  return kForms;
}

// The servers that have a JVM which satisfies `fits`.
std::vector<size_t> ServersWith(const std::vector<fleet::Roll>& rolls,
                                const std::function<bool(const v1::Jvm&)>& fits) {
  std::vector<size_t> found;
  for (size_t i = 0; i < rolls.size(); ++i) {
    if (std::ranges::any_of(rolls[i].jvms, fits)) found.push_back(i);
  }
  return found;
}

}  // namespace

void AddFleetForm(Command& command) {
  const auto entry = FleetForms().find(command.name);
  if (entry == FleetForms().end()) return;
  const Command single = command;
  command.options.insert(
      command.options.begin(),
      {{"--all", "", "Merge all JVMs of all servers, or all that have the name that is given"},
       LabelOption(),
       {"--per-jvm", "", "With --all or --label: a row for each JVM, and nothing merged"}});
  absl::StrAppend(&command.examples, "  jvmtap --server servers.txt ", command.name,
                  " --label app=shop\n");
  command.takes_many_servers = true;
  command.run = [single, &form = entry->second](Invocation invocation) {
    if (!invocation.Has("--all") && !invocation.Has("--label")) {
      if (invocation.Has("--per-jvm")) throw UsageError("--per-jvm needs --all or --label");
      const absl::Status status = ChooseServer(single, invocation);
      return status.ok() ? single.run(invocation) : status;
    }
    if (invocation.Has("--per-jvm") && invocation.WantsStacks())
      throw UsageError("--per-jvm has no stacks: use table, csv or json");
    for (const Option& option : single.options) {
      if (invocation.Has(option.name) && !form.options.contains(option.name))
        throw UsageError(option.name +
                         " is about one JVM, so it does not go with --all or --label");
    }
    return form.run(invocation);
  };
}

absl::Status ChooseServer(const Command& command, Invocation& invocation) {
  if (invocation.servers.size() == 1) return absl::OkStatus();
  const auto argument = std::ranges::find_if(command.options, [](const Option& option) {
    return option.name.starts_with("JVM") || option.name == "KIND" || option.name == "TARGET";
  });
  const std::string cure = FleetForms().contains(command.name) ? ", or add --all" : "";
  if (argument == command.options.end())
    throw UsageError(command.name + " asks one daemon, and --server gives several");
  // Before kinds or a target, the JVM is the first of several words.
  if (invocation.Values(argument->name).size() < (argument->name.starts_with("JVM") ? 1 : 2))
    throw UsageError("--server gives several daemons: name a JVM" + cure);

  const std::string& wanted = invocation.Values(argument->name).front();
  const std::vector<fleet::Roll> rolls =
      fleet::Fleet(invocation.servers).Survey(invocation.TimeLeft());
  std::vector<std::string> notes;
  for (const fleet::Roll& roll : rolls) {
    if (!roll.status.ok()) notes.emplace_back(roll.status.message());
  }
  invocation.PrintNotes(notes);
  std::vector<size_t> found =
      ServersWith(rolls, [&](const v1::Jvm& jvm) { return jvm.name() == wanted; });
  if (found.empty())
    found = ServersWith(rolls, [&](const v1::Jvm& jvm) { return jvm.id().starts_with(wanted); });
  if (found.empty()) {
    return absl::NotFoundError(absl::StrCat(
        "no daemon that answered has a JVM with the name or id '", wanted, "': see jvmtap ps"));
  }
  if (found.size() > 1) {
    return absl::InvalidArgumentError(absl::StrCat("'", wanted, "' fits JVMs on ", found.size(),
                                                   " servers: give an id from jvmtap ps", cure));
  }
  invocation.server = invocation.servers[found.front()];
  invocation.servers = {invocation.server};
  return absl::OkStatus();
}

}  // namespace jvmtap::cli

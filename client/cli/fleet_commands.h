// The forms of commands that are about many JVMs, and how a command line comes to them.
#pragma once

#include "client/cli/command.h"

namespace jvmtap::cli {

// Gives the command --all and --label, if it has a form for many JVMs.
void AddFleetForm(Command& command);

// Sets the invocation's server, for a command that asks only one: among several, to the one that
// has the JVM which the command line names.
absl::Status ChooseServer(const Command& command, Invocation& invocation);

absl::Status RunFleetLocks(const Invocation& invocation);
absl::Status RunFleetGc(const Invocation& invocation);
absl::Status RunFleetMemory(const Invocation& invocation);
absl::Status RunFleetDiagnose(const Invocation& invocation);

}  // namespace jvmtap::cli

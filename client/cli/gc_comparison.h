// jvmtap gc --against: the collections of two JVMs, per second of run time.
#pragma once

#include "client/cli/command.h"

namespace jvmtap::cli {

absl::Status CompareGc(const Invocation& invocation);

}  // namespace jvmtap::cli

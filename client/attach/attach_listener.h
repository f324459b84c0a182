// HotSpot's attach listener, which takes one command per connection. Calls throw AttachError, and
// are to be made as the target's user.
#pragma once

#include <string>

#include "client/attach/target.h"

namespace jvmtap::attach {

// Starts the listener unless it runs, and connects. `why_not_signal` is from WhyNotSignal.
Descriptor ConnectToListener(const Target& target, const std::string& why_not_signal);

// `library` is a path as the target sees it. Some JDKs report no failure, so a return proves
// nothing.
void LoadAgent(const Target& target, const Descriptor& listener, const std::string& library,
               const std::string& options);

}  // namespace jvmtap::attach

// What the commands that subscribe to events have in common.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/command.h"
#include "jvmtap/v1/events.pb.h"

namespace jvmtap::cli {

// Such as "ann@laptop, pid 4121".
std::string CallerName();

// Throws UsageError if the option is no duration.
google::protobuf::Duration DurationOf(const Invocation& invocation, const std::string& option);

// `own`, then --threads, --one-in, --for, --count and --stacks.
std::vector<Option> StreamOptions(std::vector<Option> own, const std::string& usual_duration);

// Completes `request` from those options and subscribes. Each event goes to `receive`, if there is
// one, and is otherwise printed as it comes. An interrupt ends the stream as its time limit does.
absl::Status StreamEvents(const Invocation& invocation, v1::SubscribeRequest request,
                          const std::function<void(const v1::Event&)>& receive = {});

}  // namespace jvmtap::cli

// The daemon's log.
#pragma once

namespace jvmtap::daemon {

// Sends the messages of spdlog, gRPC and protobuf to standard error, each as one line whatever text
// it holds.
void OpenLog();

}  // namespace jvmtap::daemon

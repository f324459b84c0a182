// Unix sockets on which no call waits for longer than a few seconds.
#pragma once

#include <string>

#include "proto/descriptor.h"

namespace jvmtap::attach {

inline constexpr int kPatienceSeconds = 10;

// Each gives an invalid descriptor and leaves errno set if it fails.
Descriptor ConnectTo(const std::string& path);
Descriptor ListenAt(const std::string& path);

}  // namespace jvmtap::attach

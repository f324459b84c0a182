// How the command that attaches learns about the agent, besides through the daemon.
#pragma once

#include <cstdint>

namespace jvmtap {

// What Agent_OnAttach returns.
enum class AttachResult : uint8_t {
  kRunning = 0,
  kFailed = 1,
  kBadOption = 2,
  kDisabled = 3,
  kHeapFull = 4
};

// A process that has this thread has a running agent.
inline constexpr char kSenderThreadName[] = "jvmtap sender";

}  // namespace jvmtap

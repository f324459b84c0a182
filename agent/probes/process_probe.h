// Ships, once a second, what the kernel says about the process and its cgroup. The daemon may be in
// another container and unable to read that itself.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/link/source.h"

namespace jvmtap::agent {

// The first 8 KB of a file; empty if it cannot be read.
std::string ReadSmallFile(const std::string& path);

// The inode of the PID namespace, or 0.
uint64_t PidNamespace();

class ProcessProbe final : public Source {
 public:
  void AddTo(FrameBuilder& frame, bool is_tick) override;

 private:
  // Empty until first needed.
  std::vector<std::string> paths_;
  int64_t due_ns_ = 0;
  int64_t descriptors_due_ns_ = 0;
};

}  // namespace jvmtap::agent

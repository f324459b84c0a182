// Writes bundles, and lets every command read them.
#pragma once

#include <sys/types.h>

#include <ostream>
#include <string>

#include "client/cli/command.h"

namespace jvmtap::cli {

// Takes another JVM, or a bundle's file.
Option AgainstOption();

absl::Status StreamBundle(const Client& client, const std::string& jvm, const v1::TimeRange& range,
                          std::ostream& out);
// Writes the file whole or not at all, and returns its size.
absl::StatusOr<int64_t> WriteBundle(const Client& client, const std::string& jvm,
                                    const v1::TimeRange& range, const std::string& path);

// A daemon of this program's own, which serves bundles and looks at nothing else.
class BundleDaemon {
 public:
  BundleDaemon() = default;
  BundleDaemon(const BundleDaemon&) = delete;
  ~BundleDaemon();

  // If there is a `bundle`, or --against names a file, starts the daemon and points the invocation
  // at it. A JVM that is to be compared with a file is exported to it first.
  absl::Status Serve(const std::string& bundle, Invocation& invocation);

 private:
  absl::Status Start(const std::vector<std::string>& bundles);

  std::string dir_;
  pid_t pid_ = 0;
};

}  // namespace jvmtap::cli

// Runs the history on a thread of its own, and leaves a post-mortem outside it for each JVM with an
// agent that ends, since a pod's disk dies with the pod.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>

#include "absl/synchronization/notification.h"
#include "daemon/history/history.h"

namespace jvmtap::daemon {

class Recorder {
 public:
  // `export_dir` may be empty.
  Recorder(History& history, const Registry& registry, const Calls& calls, std::string export_dir);
  // Saves, and leaves post-mortems of the JVMs that still run. So it must come before agents are
  // disconnected.
  ~Recorder();

 private:
  void Step(bool is_last);
  void LogPostMortem(const Jvm& jvm, const char* occasion, const std::string& bundle_path) const;
  // Returns the path, or nothing after logging why not.
  std::string WriteBundle(const std::shared_ptr<Jvm>& jvm) const;

  History& history_;
  const Registry& registry_;
  const Calls& calls_;
  const std::string export_dir_;
  // Those that were not connected at the last step, and whether their end has been reported.
  std::map<std::string, bool> gone_;
  absl::Notification stopping_;
  std::thread thread_;
};

}  // namespace jvmtap::daemon

// Runs the containers of a rendered pod as a kubelet would: each with its own PID, mount and
// network namespaces, its user and groups, its variables, a read-only root, and only its own
// volumes.
#pragma once

#include <yaml-cpp/yaml.h>

#include <map>
#include <string>

#include "test/rig/rig.h"

namespace jvmtap::rig {

class PodSandbox {
 public:
  // Builds the image from the installation, and unpacks it. It needs root.
  explicit PodSandbox(const YAML::Node& spec);

  // The command line that runs a container of jvmtap's image; with `command`, as kubectl exec does.
  Words InImage(const YAML::Node& container, Words command = {}) const;
  // The application's root is this machine's, with the JDK and the workloads under /opt.
  Words InApplication(const YAML::Node& container, const Jdk& jdk, const Words& arguments) const;

 private:
  Words Enter(const YAML::Node& container, const Words& mounts,
              std::map<std::string, std::string> variables) const;

  const YAML::Node spec_;
  ScratchDirectory scratch_;
  YAML::Node image_;
};

}  // namespace jvmtap::rig

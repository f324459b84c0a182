// Renders the Helm chart, with the helm that ./dev names in $JVMTAP_HELM.
#pragma once

#include <yaml-cpp/yaml.h>

#include <fstream>
#include <map>

#include "test/e2e/fixtures.h"

namespace jvmtap::rig {

// The item of a list that has this name; undefined if none has.
inline YAML::Node Named(const YAML::Node& list, const std::string& name) {
  for (const YAML::Node& item : list) {
    if (item["name"].Scalar() == name) return item;
  }
  return YAML::Node(YAML::NodeType::Undefined);
}

class Chart : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("JVMTAP_HELM") == nullptr) GTEST_SKIP() << "no helm: run ./dev setup";
  }

  // `values` are for --set.
  Outcome Helm(const std::string& values, const std::string& workload) const {
    std::ofstream(scratch.path() + "/workload.yaml") << workload;
    return RunToEnd({std::getenv("JVMTAP_HELM"), "template", "jvmtap", "deploy/helm", "--set",
                     "image=jvmtap:test", "--set", values, "--set-file",
                     "workload=" + scratch.path() + "/workload.yaml"},
                    {"KUBECONFIG=" + scratch.path() + "/none"});
  }
  // The objects by kind.
  std::map<std::string, YAML::Node> Render(const std::string& values,
                                           const std::string& workload) const {
    const Outcome outcome = Helm("networkPolicy.podsAreIsolated=false," + values, workload);
    if (outcome.exit_status != 0) throw std::runtime_error(outcome.err);
    std::map<std::string, YAML::Node> objects;
    for (const YAML::Node& object : YAML::LoadAll(outcome.out))
      objects[object["kind"].Scalar()] = object;
    return objects;
  }

  ScratchDirectory scratch;
  const std::string example = ReadFile("deploy/helm/example.yaml");
};

}  // namespace jvmtap::rig

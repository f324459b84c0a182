#include "test/e2e/deploy/pod_sandbox.h"

#include <filesystem>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "proto/conventions.h"

namespace jvmtap::rig {

PodSandbox::PodSandbox(const YAML::Node& spec) : spec_(spec) {
  const std::string& dir = scratch_.path();
  OutputOf({"/bin/bash", "-ec", R"(
    deploy/package/package.sh "$1" "$0/out" image
    cd "$0"
    mkdir oci
    tar -xf out/*.oci.tar -C oci
    umoci unpack --image "oci:$2" bundle)",
            dir, Installed(""), kVersion});
  image_ = YAML::LoadFile(dir + "/bundle/config.json")["process"];
  for (const YAML::Node& volume : spec["volumes"]) {
    const std::string path = dir + "/" + volume["name"].Scalar();
    std::filesystem::create_directory(path);
    std::filesystem::permissions(path, std::filesystem::perms::all);
  }
}

Words PodSandbox::Enter(const YAML::Node& container, const Words& mounts,
                        std::map<std::string, std::string> variables) const {
  // bubblewrap changes users only inside a user namespace, where the others have no ids. So the
  // container is built under /mnt, and chroot changes the user.
  Words words = Join({"/usr/bin/bwrap", "--die-with-parent", "--unshare-pid", "--unshare-net",
                      "--unshare-ipc", "--ro-bind", "/", "/"},
                     mounts);
  words = Join(words, {"--proc", "/mnt/proc", "--dev", "/mnt/dev", "--clearenv"});
  for (const YAML::Node& mount : container["volumeMounts"]) {
    words = Join(words, {mount["readOnly"].as<bool>(false) ? "--ro-bind" : "--bind",
                         scratch_.path() + "/" + mount["name"].Scalar(),
                         "/mnt" + mount["mountPath"].Scalar()});
  }
  std::map<std::string, std::string> references;
  for (const YAML::Node& variable : container["env"]) {
    const std::string name = variable["name"].Scalar();
    variables[name] = references["$(" + name + ")"] =
        variable["value"] ? absl::StrReplaceAll(variable["value"].Scalar(), references)
                          : variable["valueFrom"]["fieldRef"]["fieldPath"].Scalar();
  }
  for (const auto& [name, value] : variables) words = Join(words, {"--setenv", name, value});
  const YAML::Node of_pod = spec_["securityContext"];
  const YAML::Node user = container["securityContext"] ? container["securityContext"] : of_pod;
  return Join(words,
              {"/usr/sbin/chroot",
               "--userspec=" + user["runAsUser"].Scalar() + ":" + user["runAsGroup"].Scalar(),
               "--groups=" + absl::StrJoin(of_pod["supplementalGroups"].as<Words>(), ","), "/mnt"});
}

Words PodSandbox::InImage(const YAML::Node& container, Words command) const {
  std::map<std::string, std::string> variables;
  for (const std::string& entry : image_["env"].as<Words>())
    variables.insert(absl::StrSplit(entry, absl::MaxSplits('=', 1)));
  if (command.empty()) command = container["command"].as<Words>(image_["args"].as<Words>());
  return Join(
      Enter(container, {"--ro-bind", scratch_.path() + "/bundle/rootfs", "/mnt"}, variables),
      command);
}

Words PodSandbox::InApplication(const YAML::Node& container, const Jdk& jdk,
                                const Words& arguments) const {
  const Words mounts = {"--ro-bind",
                        "/",
                        "/mnt",
                        "--tmpfs",
                        "/mnt/run",
                        "--tmpfs",
                        "/mnt/opt",
                        "--ro-bind",
                        jdk.home,
                        "/mnt/opt/jdk",
                        "--ro-bind",
                        "test/workloads/workloads.jar",
                        "/mnt/opt/workloads.jar"};
  return Join(Join(Enter(container, mounts, {{"CLASSPATH", "/opt/workloads.jar"}}),
                   container["command"].as<Words>(Words{"/opt/jdk/bin/java"})),
              arguments);
}

}  // namespace jvmtap::rig

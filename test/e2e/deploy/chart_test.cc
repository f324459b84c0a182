#include "test/e2e/deploy/chart.h"

#include "absl/strings/str_replace.h"

namespace jvmtap::rig {
namespace {

using ::testing::EndsWith;
using ::testing::StartsWith;

std::string PodWith(const std::string& container, const std::string& spec = "") {
  return "{apiVersion: v1, kind: Pod, metadata: {name: shop}, spec: {" + spec +
         " containers: [{name: web, " + container + "}]}}";
}

std::string VariableOf(const YAML::Node& container, const std::string& name) {
  const YAML::Node variable = Named(container["env"], name);
  return variable ? variable["value"].Scalar() : "unset";
}

// Whether anyone at all may reach the TCP port.
bool IsOpenToAll(const YAML::Node& policy, int port) {
  for (const YAML::Node& rule : policy["spec"]["ingress"]) {
    for (const YAML::Node& range : rule["ports"]) {
      if (rule["from"] || range["protocol"]) continue;
      if (range["port"].as<int>() <= port && port <= range["endPort"].as<int>()) return true;
    }
  }
  return false;
}

TEST_F(Chart, TheSidecarCannotHoldItsPodBack) {
  auto objects = Render("daemon.memoryMB=1000,daemon.diskMB=100", example);
  const YAML::Node pod = objects["Deployment"]["spec"]["template"];
  const YAML::Node sidecar = Named(pod["spec"]["initContainers"], "jvmtap");
  EXPECT_EQ(pod["spec"]["nodeSelector"]["kubernetes.io/arch"].Scalar(), "amd64");
  EXPECT_EQ(sidecar["restartPolicy"].Scalar(), "Always");
  EXPECT_THAT(YAML::Dump(pod), Not(::testing::ContainsRegex("Probe|shareProcess|hostPID|fsGroup")));
  EXPECT_LT(std::stoi(VariableOf(sidecar, "JVMTAP_MAX_MEMORY")),
            std::stoi(sidecar["resources"]["limits"]["memory"].Scalar()));
  EXPECT_LT(
      std::stoi(VariableOf(sidecar, "JVMTAP_MAX_DISK")),
      std::stoi(Named(pod["spec"]["volumes"], "jvmtap-data")["emptyDir"]["sizeLimit"].Scalar()));
  EXPECT_EQ(VariableOf(sidecar, "JVMTAP_LISTEN"), "unset");

  const YAML::Node service = objects["Service"]["spec"];
  EXPECT_EQ(service["clusterIP"].Scalar(), "None");
  EXPECT_TRUE(service["publishNotReadyAddresses"].as<bool>());
  EXPECT_EQ(service["selector"]["jvmtap"].Scalar(), pod["metadata"]["labels"]["jvmtap"].Scalar());
}

TEST_F(Chart, ThePolicyNeitherCutsOffNorExposesTheApplication) {
  const YAML::Node policy = Render("", example)["NetworkPolicy"];
  for (const int port : {1, 7379, 7382, 8080, 65535}) EXPECT_TRUE(IsOpenToAll(policy, port));
  for (const int port : {7380, 7381}) EXPECT_FALSE(IsOpenToAll(policy, port));
  EXPECT_FALSE(
      IsOpenToAll(Render("networkPolicy.podsAreIsolated=true", example)["NetworkPolicy"], 8080));
  EXPECT_THAT(Helm("mode=sidecar", example).err, HasSubstr("set networkPolicy.podsAreIsolated"));
}

TEST_F(Chart, OneWorkloadsPolicyLeavesAnothersAlone) {
  auto open = Render("", example);
  auto isolated = Render("networkPolicy.podsAreIsolated=true", example);
  const auto selects = [](const YAML::Node& policy, const YAML::Node& deployment) {
    const YAML::Node wanted = policy["spec"]["podSelector"]["matchLabels"];
    return std::all_of(wanted.begin(), wanted.end(), [&](const auto& label) {
      return deployment["spec"]["template"]["metadata"]["labels"][label.first.Scalar()].Scalar() ==
             label.second.Scalar();
    });
  };
  EXPECT_NE(open["NetworkPolicy"]["metadata"]["name"].Scalar(),
            isolated["NetworkPolicy"]["metadata"]["name"].Scalar());
  EXPECT_TRUE(selects(open["NetworkPolicy"], open["Deployment"]));
  EXPECT_TRUE(selects(isolated["NetworkPolicy"], isolated["Deployment"]));
  EXPECT_FALSE(selects(open["NetworkPolicy"], isolated["Deployment"]));
  EXPECT_FALSE(selects(isolated["NetworkPolicy"], open["Deployment"]));
}

TEST_F(Chart, PutsItsObjectsInThePodsNamespace) {
  const std::string pod =
      absl::StrReplaceAll(PodWith("image: a"), {{"name: shop", "name: shop, namespace: till"}});
  auto objects = Render("metrics.serviceMonitor=true",
                        pod + "\n---\n{kind: ConfigMap, metadata: {namespace: other}}");
  for (const char* kind : {"Service", "ServiceMonitor", "NetworkPolicy"})
    EXPECT_EQ(objects[kind]["metadata"]["namespace"].Scalar(), "till") << kind;
  EXPECT_FALSE(Render("", PodWith("image: a"))["Service"]["metadata"]["namespace"]);
}

TEST_F(Chart, KeepsTheApplicationsOwnOptions) {
  const auto container = [&](const std::string& values, const std::string& fields) {
    return Render(values, PodWith(fields))["Pod"]["spec"]["containers"][0];
  };
  const YAML::Node bare = container("", "image: shop");
  EXPECT_EQ(VariableOf(bare, "JAVA_TOOL_OPTIONS"), "unset") << "the image may set it";
  EXPECT_THAT(VariableOf(bare, "_JAVA_OPTIONS"), EndsWith(" -XX:NativeMemoryTracking=summary"));

  const YAML::Node eleven = container(
      "agent.java=11",
      "env: [{name: JAVA_TOOL_OPTIONS, value: -Da=b}, {name: JDK_JAVA_OPTIONS, value: -Xmx1g}]");
  EXPECT_THAT(VariableOf(eleven, "JAVA_TOOL_OPTIONS"), EndsWith("container:web -Da=b"));
  EXPECT_EQ(VariableOf(eleven, "JDK_JAVA_OPTIONS"), "-XX:NativeMemoryTracking=summary -Xmx1g");

  EXPECT_EQ(container("agent.java=8", "command: [/bin/java, Shop]")["command"].as<Words>(),
            (Words{"/bin/java", "-XX:NativeMemoryTracking=summary", "Shop"}));
  EXPECT_THAT(YAML::Dump(container("", "args: ['-XX:NativeMemoryTracking=detail']")),
              Not(HasSubstr("summary")));
}

TEST_F(Chart, ReadsManifestsAsPeopleSaveThem) {
  const std::string settings = "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n    ---\n    b\n";
  auto objects = Render(
      "", absl::StrReplaceAll("\xEF\xBB\xBF---\n" + settings + "--- # shop\n" + example + "---\n",
                              {{"\n", "\r\n"}}));
  EXPECT_EQ(objects["ConfigMap"]["data"]["a"].Scalar(), "---\nb\n");
  EXPECT_EQ(YAML::Dump(objects["Deployment"]), YAML::Dump(Render("", example)["Deployment"]));
}

TEST_F(Chart, RefusesWhatWouldDoHarm) {
  const auto error = [&](const std::string& values, const std::string& workload) {
    return Helm("networkPolicy.enabled=false," + values, workload).err;
  };
  EXPECT_THAT(error("", PodWith("ports: [{containerPort: 7381}]")), HasSubstr("uses port 7381"));
  EXPECT_THAT(error("", PodWith("image: a", "hostNetwork: true,")), HasSubstr("set mode=node"));
  EXPECT_THAT(error("", PodWith("env: [{name: _JAVA_OPTIONS, valueFrom: {a: b}}]")),
              HasSubstr("from valueFrom"));
  EXPECT_THAT(error("", YAML::Dump(Render("", example)["Deployment"])), HasSubstr("already"));
  EXPECT_THAT(error("", PodWith("image: a", "nodeSelector: {kubernetes.io/arch: arm64},")),
              HasSubstr("for amd64 alone"));
  EXPECT_THAT(error("", PodWith("args: ['-XX:+AutoCreateSharedArchive']")),
              HasSubstr("write the CDS archive when"));
  EXPECT_THAT(error("agent.java=8", example), HasSubstr("only on its command line"));
  EXPECT_THAT(error("agent.containers={till}", example), HasSubstr("none of agent.containers"));
  EXPECT_THAT(error("agent.options={waits=1 -Xmx1m}", example), HasSubstr("options"));
  EXPECT_THAT(error("", "kind: Service"), HasSubstr("no Deployment"));
  EXPECT_THAT(error("", "a: [b"), HasSubstr("not YAML"));
}

TEST_F(Chart, ANodesDaemonMeetsItsPodsInOneDirectory) {
  const YAML::Node node = Render("mode=node", "")["DaemonSet"]["spec"]["template"]["spec"];
  auto objects = Render("mode=node", example);
  EXPECT_EQ(objects.size(), 1);
  const YAML::Node pod = objects["Deployment"]["spec"]["template"]["spec"];
  EXPECT_EQ(Named(pod["volumes"], "jvmtap")["hostPath"]["path"].Scalar(),
            Named(node["volumes"], "jvmtap")["hostPath"]["path"].Scalar());
  EXPECT_EQ(pod["securityContext"]["supplementalGroups"][0].Scalar(),
            node["containers"][0]["securityContext"]["runAsGroup"].Scalar());
  EXPECT_FALSE(Named(pod["initContainers"], "jvmtap"));
  EXPECT_THAT(VariableOf(pod["containers"][0], "JAVA_TOOL_OPTIONS"),
              StartsWith("-agentpath:" + pod["initContainers"][0]["command"][2].Scalar() + "/lib"));
}

}  // namespace
}  // namespace jvmtap::rig

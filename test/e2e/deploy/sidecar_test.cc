#include <google/protobuf/util/json_util.h>
#include <re2/re2.h>

#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "jvmtap/v1/memory.pb.h"
#include "test/e2e/deploy/chart.h"
#include "test/e2e/deploy/pod_sandbox.h"
#include "test/rig/cgroup.h"

namespace jvmtap::rig {
namespace {

using ::testing::ContainsRegex;

// The directory in /proc of the program that a sandbox runs, which is its grandchild.
std::string ProcOf(const Process& sandbox) {
  int pid = sandbox.pid();
  for (int generation = 0; generation < 2; ++generation)
    pid = std::stoi(ReadFile(absl::StrCat("/proc/", pid, "/task/", pid, "/children")));
  return absl::StrCat("/proc/", pid);
}

// The chart's example, running from the image.
class Sidecar : public Chart, public ::testing::WithParamInterface<Jdk> {
 protected:
  void SetUp() override {
    Chart::SetUp();
    if (geteuid() != 0) GTEST_SKIP() << "only root can run programs as other users";
    if (IsSkipped()) return;
    YAML::Node workload = YAML::Load(example);
    if (jdk.major == 8)
      workload["spec"]["template"]["spec"]["containers"][0]["command"] = Words{"/opt/jdk/bin/java"};
    const YAML::Node spec = Render(absl::StrCat("agent.java=", jdk.major),
                                   YAML::Dump(workload))["Deployment"]["spec"]["template"]["spec"];
    pod = std::make_unique<PodSandbox>(spec);
    OutputOf(pod->InImage(spec["initContainers"][0]));
    sidecar = spec["initContainers"][1];
    daemon = std::make_unique<Process>(pod->InImage(sidecar));
    const Words java = pod->InApplication(spec["containers"][0], jdk, {"-XX:+UseG1GC", "Replica"});
    jvm = std::make_unique<Process>(cgroup.exists() ? cgroup.Around(java) : java);
    jvm->Await("ready");
  }

  // Runs the CLI in the sidecar until its output has the pattern, and gives that output.
  std::string Shows(const Words& arguments, const std::string& pattern) const {
    Outcome outcome;
    try {
      Eventually(pattern, [&] {
        outcome = RunToEnd(pod->InImage(sidecar, Join({"jvmtap"}, arguments)));
        return outcome.exit_status == 0 && RE2::PartialMatch(outcome.out, pattern);
      });
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(error.what() + ("\n" + outcome.out) + outcome.err + daemon->err());
    }
    return outcome.out;
  }
  template <typename Reply>
  Reply Json(const Words& arguments, const std::string& pattern) const {
    Reply reply;
    const std::string json = Shows(Join(arguments, {"--format", "json"}), pattern);
    EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(json, &reply).ok());
    return reply;
  }

  void ExpectIsolation() const {
    for (const char* kind : {"/ns/pid", "/ns/mnt"}) {
      EXPECT_NE(std::filesystem::read_symlink(ProcOf(*jvm) + kind),
                std::filesystem::read_symlink(ProcOf(*daemon) + kind));
    }
    for (const auto& [sandbox, uid] : {std::pair(jvm.get(), "1000"), {daemon.get(), "7380"}}) {
      const std::string proc = ProcOf(*sandbox);
      EXPECT_THAT(ReadFile(proc + "/status"), HasSubstr(absl::StrCat("Uid:\t", uid, "\t", uid)));
      EXPECT_THAT(ReadFile(proc + "/status"), HasSubstr("CapEff:\t0000000000000000"));
      EXPECT_FALSE(std::ofstream(proc + "/root/tmp/jvmtap-writable").is_open());
    }
  }

  void ExpectMemoryFigures() const {
    jvm->Say("heap");
    EXPECT_EQ(jvm->AwaitNumber("heap"), 96 << 20) << "the application's own option";
    jvm->Await("ready");
    Shows({"memory", "baseline", "shop", "before"}, "before");
    Tell(*jvm, "buffer 64");
    Shows({"memory", "diff", "shop", "before"}, R"(\+6[45]\.\d MB)");
    v1::GetMemoryResponse memory;
    Eventually("resident memory to agree with the kernel's figure", [&] {
      memory = Json<v1::GetMemoryResponse>({"memory"}, "rssBytes");
      int64_t kilobytes = 0;
      RE2::PartialMatch(ReadFile(ProcOf(*jvm) + "/status"), R"(VmRSS:\s*(\d+))", &kilobytes);
      return std::abs(memory.resident().rss_bytes() - (kilobytes << 10)) < 2 << 20;
    });
    EXPECT_EQ(memory.no_summary(), "");
    Eventually("the cgroup's figure to have the buffer", [&] {
      return Json<v1::GetMemoryResponse>({"memory"}, "container").container().used_bytes() >
             64 << 20;
    });
    if (cgroup.exists()) {
      EXPECT_EQ(memory.container().limit_bytes(), kLimit);
    }
  }

  static constexpr int64_t kLimit = 700 << 20;
  const Jdk jdk = GetParam();
  const Cgroup cgroup{"memory", "memory.limit_in_bytes", kLimit};
  std::unique_ptr<PodSandbox> pod;
  YAML::Node sidecar;
  std::unique_ptr<Process> daemon;
  std::unique_ptr<Process> jvm;
};

TEST_P(Sidecar, EveryFeatureWorksAcrossNamespacesAndUsers) {
  Shows({"ps"}, "shop .* running .*app:shop container:web .*pod:metadata.name");
  ExpectIsolation();
  ExpectMemoryFigures();

  Tell(*jvm, "waits 3 400");
  Shows({"locks", "--class", "Stock", "--by", "lock-class", "--format", "csv"}, R"(\n\d+,3,)");
  Shows({"locks", "--by", "owner-frame"}, "Replica.restock");
  Tell(*jvm, "gc");
  Shows({"gc"}, R"(System\.gc\(\))");
  Shows({"safepoints"}, "shop");
  Shows({"counters"}, R"(sun\.gc\.collector\.1\.invocations=1)");
  Tell(*jvm, "deadlock");
  Shows({"deadlocks"}, "left");
  Shows({"threads", "--dump"}, "Replica.lockBoth");
  Shows({"diagnose"}, "(?i)deadlock");
  Shows({"memory", "baseline", "shop", "deep", "--classes"}, "deep");
  Shows({"memory", "allocations", "--native", "--for", "1s"}, "native allocations");
  Shows({"events", "enable", "shop", "class-load"}, "class-load");
  const std::string network = "--net=" + ProcOf(*daemon) + "/ns/net";
  EXPECT_THAT(OutputOf({"/usr/bin/nsenter", network, "curl", "-sSf", "--noproxy", "*",
                        "http://127.0.0.1:7381/metrics"}),
              ContainsRegex("jvm_memory_used_bytes[^\n]*container=\"web\""));

  Rig plain;
  const auto outside =
      plain.Java(jdk, {"-XX:+UseG1GC", "-XX:NativeMemoryTracking=summary", "Replica"});
  outside->Await("ready");
  const v1::GetStatusResponse inside = Json<v1::GetStatusResponse>({"status"}, "features");
  const v1::GetStatusResponse expected = plain.Settled();
  for (const v1::Feature& feature : expected.features())
    EXPECT_EQ(ShortfallOf(inside, feature.name()), feature.unavailable()) << feature.name();

  EXPECT_EQ(jvm->Finish(), 0);
  Shows({"ps"}, "exited");
  kill(std::stoi(ProcOf(*daemon).substr(strlen("/proc/"))), SIGTERM);
  EXPECT_EQ(daemon->Finish(), 0);
  daemon = std::make_unique<Process>(pod->InImage(sidecar));
  const std::string bundle = scratch.path() + "/bundle";
  std::ofstream(bundle) << Shows({"export", "shop", "--output", "-"}, "");
  EXPECT_THAT(OutputOf({Installed("bin/jvmtap"), "--bundle", bundle, "gc"}),
              HasSubstr("System.gc()"));
}

INSTANTIATE_TEST_SUITE_P(, Sidecar,
                         ::testing::ValuesIn(LongRun() ? Jdks() : std::vector{Jdks().back()}),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace jvmtap::rig

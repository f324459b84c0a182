// JVMs with one planted fault each, and their diagnoses.
#pragma once

#include "jvmtap/v1/diagnose.pb.h"
#include "test/e2e/fixtures.h"
#include "test/rig/cgroup.h"

namespace jvmtap::rig {

class Planted : public OneJdk {
 protected:
  // The JVM is named after its fault.
  std::unique_ptr<Process> Plant(const std::string& fault, const Words& flags = {},
                                 const Cgroup* cgroup = nullptr, const Jdk* other = nullptr) {
    const Words argv =
        Join(Join({(other != nullptr ? *other : jdk).Tool("java"), rig.Agent("name=" + fault),
                   "-cp", WorkloadClassPath(), "-XX:NativeMemoryTracking=summary"},
                  flags),
             {"Faults", fault});
    auto java = std::make_unique<Process>(cgroup != nullptr ? cgroup->Around(argv) : argv);
    java->Await("running");
    return java;
  }

  v1::DiagnoseResponse Diagnosis(const std::string& jvm) const {
    v1::DiagnoseRequest request;
    request.set_jvm(jvm);
    auto reply = rig.client().Call<v1::DiagnoseResponse>(request).value_or(v1::DiagnoseResponse());
    // Under a CPU quota, the tests are throttled. Only "busy" has that planted.
    auto& findings = *reply.mutable_findings();
    const auto throttled =
        std::ranges::find(findings, v1::FINDING_KIND_CPU_THROTTLING, &v1::Finding::kind);
    if (jvm != "busy" && throttled != findings.end()) findings.erase(throttled);
    return reply;
  }

  // Waits until the kind is found, and expects it to rank first.
  v1::Finding Await(const std::string& jvm, v1::FindingKind kind) const {
    v1::DiagnoseResponse diagnosis;
    try {
      Eventually(v1::FindingKind_Name(kind), [&] {
        absl::SleepFor(absl::Milliseconds(200));
        diagnosis = Diagnosis(jvm);
        return std::ranges::count(diagnosis.findings(), kind, &v1::Finding::kind) != 0;
      });
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(error.what() + ("\n" + rig.Cli({"diagnose", jvm}).out) +
                               rig.Cli({"gc", jvm}).out + rig.Cli({"memory", jvm}).out);
    }
    EXPECT_EQ(diagnosis.findings(0).kind(), kind) << diagnosis.DebugString();
    // The command that it suggests must work as it stands.
    const Outcome more = RunToEnd(
        {"/bin/sh", "-c", "exec \"$0\"/" + diagnosis.findings(0).command(), Installed("bin")},
        {"JVMTAP_DIR=" + rig.dir()});
    EXPECT_EQ(more.exit_status, 0) << more.err;
    return diagnosis.findings(0);
  }

  v1::Ending AwaitEnding(const std::string& jvm) const {
    Eventually("the end", [&] { return Diagnosis(jvm).has_ending(); });
    return Diagnosis(jvm).ending();
  }
};

}  // namespace jvmtap::rig

// The agent as a file, and how it starts.
#include <filesystem>

#include "absl/strings/str_split.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

std::string Library() { return Installed("lib/libjvmtap.so"); }

Words Lines(const std::string& text) { return absl::StrSplit(text, '\n', absl::SkipEmpty()); }

TEST(Library, IsSmallNeedsOnlyLibcAndExportsOnlyItsEntryPoint) {
  EXPECT_LT(std::filesystem::file_size(Library()), 500'000);
  EXPECT_THAT(OutputOf({"readelf", "--dynamic", Library()}), Not(HasSubstr("NEEDED")));
  EXPECT_EQ(OutputOf({"nm", "-D", "--defined-only", "--format=just-symbols", Library()}),
            "Agent_OnAttach\nAgent_OnLoad\n");
  // Its symbols have no version, so each must mean the same in every libc. Check before adding one.
  Words needed;
  for (const std::string& line :
       Lines(OutputOf({"nm", "-D", "--undefined-only", "--portability", Library()}))) {
    const Words fields = absl::StrSplit(line, ' ');
    if (fields[1] == "U") needed.push_back(fields[0]);
  }
  EXPECT_THAT(needed, testing::IsSubsetOf(Lines(ReadFile("test/e2e/agent_symbols.txt"))));
}

TEST(Library, LoadsOnMusl) {
  const ScratchDirectory dir;
  OutputOf({"musl-gcc", "test/e2e/load_agent.c", "-o", dir.path() + "/load"});
  const Outcome outcome = RunToEnd({dir.path() + "/load", Library()});
  EXPECT_EQ(outcome.exit_status, 0) << outcome.out;
  EXPECT_THAT(outcome.err, HasSubstr("bad option 'colour=blue'"));
}

TEST(Library, RunsOnGlibc217) {
  const Jdk jdk = Jdks().front();
  const Rig rig;
  const char* sysroot = std::getenv("JVMTAP_OLD_GLIBC");
  if (sysroot == nullptr || jdk.major != 8) GTEST_SKIP() << "needs JDK 8 and glibc 2.17";
  // The launcher finds the JDK through its own path, which is the loader's here.
  const ScratchDirectory home;
  const std::string libraries = sysroot + std::string("/lib64");
  std::filesystem::create_directory(home.path() + "/bin");
  std::filesystem::copy(libraries + "/ld-2.17.so", home.path() + "/bin/java");
  std::filesystem::create_directory_symlink(jdk.home + "/jre", home.path() + "/jre");
  Process jvm({home.path() + "/bin/java", "--library-path",
               libraries + ":" + jdk.home + "/lib/amd64/jli", jdk.Tool("java"), rig.Agent(), "-cp",
               WorkloadClassPath(), "Idle"});
  jvm.Await("ready");
  EXPECT_THAT(ReadFile("/proc/" + std::to_string(jvm.pid()) + "/maps"), HasSubstr("libc-2.17.so"));
  Tell(jvm, "park 9");
  EXPECT_EQ(CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park"), 9);
  EXPECT_EQ(jvm.Finish(), 0);
}

class Start : public EachJdk {};
ON_JDKS_FROM(8, Start);

TEST_P(Start, ABadOptionIsOneLineAndTheJvmRuns) {
  const auto jvm = rig.Java(jdk, {"Idle"}, "memory=lots");
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_EQ(jvm->out(), "ready reached\n");
  EXPECT_EQ(jvm->err(),
            "jvmtap: bad option 'memory=lots': use a whole number from 5 to 100; the JVM runs "
            "without jvmtap\n");
}

TEST_P(Start, ThroughToolOptionsAndTwiceGivesOneAgent) {
  Process jvm({jdk.Tool("java"), rig.Agent("name=second"), "-cp", WorkloadClassPath(), "Idle"},
              {"JAVA_TOOL_OPTIONS=" + rig.Agent("name=first,label=env:test")});
  jvm.Await("ready");
  const v1::Jvm about = rig.Settled().jvm();
  EXPECT_EQ(about.name(), "first");
  EXPECT_EQ(about.labels().at("env"), "test");
  EXPECT_EQ(about.java_major(), jdk.major);
  EXPECT_EQ(about.pid(), jvm.pid());
}

TEST_P(Start, OfAJdkToolDoesNotTakeTheApplicationsName) {
  const auto jvm = rig.Java(jdk, {"Idle"}, "name=shop");
  jvm->Await("ready");
  RunToEnd({jdk.Tool("keytool"), "-help"}, {"JAVA_TOOL_OPTIONS=" + rig.Agent("name=shop")});
  RunToEnd({jdk.Tool("jcmd"), "-h"}, {"JAVA_TOOL_OPTIONS=" + rig.Agent("name=shop")});
  Eventually("the tools", [&] {
    return rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size() == 3;
  });
  EXPECT_EQ(rig.Settled("shop").jvm().pid(), jvm->pid());
}

TEST_P(Start, IsSkippedWhenDisabled) {
  const Outcome outcome = RunToEnd(
      {jdk.Tool("java"), rig.Agent(), "-cp", WorkloadClassPath(), "Idle"}, {"JVMTAP_DISABLE=1"});
  EXPECT_EQ(outcome.out + outcome.err, "ready reached\n");
  EXPECT_TRUE(rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms().empty());
}

class Runtime : public EachJdk {};
ON_JDKS_FROM(11, Runtime);

TEST_P(Runtime, MayHaveOnlyJavaBase) {
  const auto jvm =
      rig.Java(jdk, {"--limit-modules=java.base", "-XX:NativeMemoryTracking=summary", "Idle"});
  jvm->Await("ready");
  const v1::GetStatusResponse status = rig.Settled();
  for (const char* feature : {"lock_waits", "perf_data", "native_memory", "stack_reuse"}) {
    EXPECT_EQ(ShortfallOf(status, feature), "");
  }
  AwaitPrinted(rig, {"memory"}, "Java Heap");
}

}  // namespace
}  // namespace jvmtap::rig

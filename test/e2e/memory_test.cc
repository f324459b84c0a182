#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "jvmtap/v1/memory.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

class Memory : public EachJdk {};
ON_JDKS_FROM(8, Memory);

TEST_P(Memory, DiffShowsPlantedDirectBuffers) {
  const auto jvm = rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "-Xcheck:jni", "Idle"});
  jvm->Await("ready");
  rig.Settled();
  ASSERT_EQ(rig.Cli({"memory", "baseline", "Idle", "before"}).exit_status, 0);
  Tell(*jvm, "direct 64");
  const std::string category = jdk.major == 8 ? "Internal" : "Other";
  const std::string diff = rig.Cli({"memory", "diff", "before", "--format", "csv"}).out;
  int64_t committed = 0;
  int64_t change = 0;
  ASSERT_TRUE(
      RE2::PartialMatch(diff, "\nTotal,.*\n" + category + R"(,(\d+),(\d+),)", &committed, &change))
      << diff;
  EXPECT_NEAR(change, 64 << 20, 256 << 10);

  const std::string jcmd =
      OutputOf({jdk.Tool("jcmd"), absl::StrCat(jvm->pid()), "VM.native_memory", "summary"});
  int64_t jcmd_kb = 0;
  ASSERT_TRUE(
      RE2::PartialMatch(jcmd, category + R"( \(reserved=\d+KB, committed=(\d+)KB)", &jcmd_kb));
  EXPECT_NEAR(committed, jcmd_kb << 10, 64 << 10);

  EXPECT_THAT(rig.Cli({"memory", "baseline", "before"}).err, HasSubstr("already a baseline"));
  EXPECT_THAT(rig.Cli({"memory", "diff", "after"}).err,
              HasSubstr("no baseline 'after': there are before"));
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_THAT(jvm->out(), Not(HasSubstr("WARNING")));
  EXPECT_THAT(rig.Cli({"memory", "diff", "before"}).out, HasSubstr("+64."));
}

TEST_P(Memory, IsNotReadWhileTheHeapIsNearlyFull) {
  const auto jvm = rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "-XX:+UseSerialGC", "-Xmx64m",
                                  "-XX:+ExitOnOutOfMemoryError", "Idle"});
  jvm->Await("ready");
  rig.Settled();
  Tell(*jvm, "fill");
  Eventually("a stale mark", [&] {
    return !rig.Call<v1::GetMemoryResponse>(v1::GetMemoryRequest()).stale().empty();
  });
  EXPECT_THAT(rig.Cli({"memory"}).err, HasSubstr("heap is nearly full"));
  EXPECT_THAT(rig.Cli({"memory", "baseline", "full"}).err, HasSubstr("heap is nearly full"));
  EXPECT_EQ(jvm->Finish(), 0);
}

}  // namespace
}  // namespace jvmtap::rig

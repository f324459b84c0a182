#include <re2/re2.h>

#include "test/e2e/memory/leaky_jvm.h"

namespace jvmtap::rig {
namespace {

v1::AllocationProfile ProfileOf(const Rig& rig, v1::AllocationKind kind) {
  v1::GetAllocationsRequest request;
  request.set_kind(kind);
  return rig.Call<v1::GetAllocationsResponse>(request).profile();
}

// The sum over the sites under a "Class.method".
v1::AllocationSite Under(const v1::AllocationProfile& profile, const std::string& method) {
  v1::AllocationSite sum;
  for (const v1::AllocationSite& site : profile.sites()) {
    if (!HasFrame(site.stack(), method)) continue;
    sum.set_allocated_bytes(sum.allocated_bytes() + site.allocated_bytes());
    sum.set_allocated_count(sum.allocated_count() + site.allocated_count());
    sum.set_live_bytes(sum.live_bytes() + site.live_bytes());
    sum.set_promoted_bytes(sum.promoted_bytes() + site.promoted_bytes());
    sum.set_retained_bytes(sum.retained_bytes() + site.retained_bytes());
  }
  return sum;
}

class NativeAllocations : public EachJdk {};
ON_SOME_JDKS_FROM(8, NativeAllocations);

// The tolerances are over five standard deviations of the sampling.
TEST_P(NativeAllocations, LeaksAreTracedToTheirJavaCallersAndFreesMatched) {
  const auto jvm = StartLeaks(rig, jdk, {});
  EXPECT_THAT(rig.Cli({"memory", "allocations", "--native"}).err, HasSubstr("--for 30s --native"));
  // So that zlib is loaded.
  Tell(*jvm, "inflaters 0");
  ASSERT_EQ(rig.Cli({"memory", "allocations", "--native", "--for", "10m", "--no-wait"}).exit_status,
            0);
  for (const char* command : {"malloc 200", "fork 4", "churn 400", "inflaters 100"})
    Tell(*jvm, command);
  const std::string shown = rig.Cli({"memory", "allocations", "--native", "--stop"}).out;
  EXPECT_THAT(shown, HasSubstr("libleaks.so"));
  const v1::AllocationProfile profile = ProfileOf(rig, v1::ALLOCATION_KIND_NATIVE);
  EXPECT_FALSE(profile.sampling());
  std::printf("%.1f MB under callLibrary\n",
              static_cast<double>(Under(profile, "Leaks.callLibrary").live_bytes()) / kMegabyte);
  EXPECT_NEAR(Under(profile, "Leaks.callLibrary").live_bytes(), 200 * kMegabyte, 20 * kMegabyte)
      << shown;
  EXPECT_NEAR(Under(profile, "Leaks.callLibrary").allocated_count(), 200 * 129, 5000);
  // zlib's windows are allocated within a critical region, so they have no Java frames.
  EXPECT_NEAR(Under(profile, "Leaks.forgetToEnd").live_bytes(), 19 * kMegabyte, 8 * kMegabyte)
      << shown;
  int64_t native_only_bytes = 0;
  for (const auto& site : profile.sites())
    native_only_bytes += site.stack().frames_size() == 1 ? site.live_bytes() : 0;
  EXPECT_NEAR(native_only_bytes, 81 * kMegabyte, 18 * kMegabyte) << shown;
  EXPECT_NEAR(Under(profile, "Leaks.churnBlocks").allocated_bytes(), 400 * kMegabyte,
              40 * kMegabyte);
  EXPECT_EQ(Under(profile, "Leaks.churnBlocks").live_bytes(), 0);

  // A new period knows nothing of what happened before it, and ends by itself.
  Tell(*jvm, "malloc 20");
  EXPECT_THAT(rig.Cli({"memory", "allocations", "--native", "--for", "1s"}).out,
              HasSubstr("Too little was allocated"));
  EXPECT_FALSE(ProfileOf(rig, v1::ALLOCATION_KIND_NATIVE).sampling());
  EXPECT_EQ(jvm->Finish(), 0);
}

class AllocationEvents : public OneJdk {};

TEST_F(AllocationEvents, AreSampledWhileTheyAreSwitchedOn) {
  const auto jvm = StartLeaks(rig, jdk, {});
  const auto sampling = [&] {
    return rig.Cli({"memory", "allocations", "--native"}).err.find("still going on") !=
           std::string::npos;
  };
  ASSERT_EQ(rig.Cli({"events", "enable", "native-allocation"}).exit_status, 0);
  Eventually("sampling to begin", sampling);
  Tell(*jvm, "malloc 20");
  ASSERT_EQ(rig.Cli({"events", "disable", "native-allocation"}).exit_status, 0);
  Eventually("sampling to end", std::not_fn(sampling));
  EXPECT_GT(Under(ProfileOf(rig, v1::ALLOCATION_KIND_NATIVE), "Leaks.callLibrary").live_bytes(),
            10 * kMegabyte);
}

TEST_F(AllocationEvents, AreListedAsOnWhileACommandSamples) {
  const auto jvm = StartLeaks(rig, jdk, {});
  const auto await_state = [&](const std::string& state) {
    Eventually("the kinds to be " + state, [&] {
      const std::string list = rig.Cli({"events", "list"}).out;
      return RE2::PartialMatch(list, "native-allocation +" + state) &&
             (jdk.major < 11 || RE2::PartialMatch(list, "heap-allocation +" + state));
    });
  };
  for (const auto& [order, state] :
       {std::pair(Words{"--for", "10m", "--no-wait"}, "on"), std::pair(Words{"--stop"}, "off")}) {
    rig.Cli(Join({"memory", "allocations"}, order));
    rig.Cli(Join({"memory", "allocations", "--native"}, order));
    await_state(state);
  }
}

class HeapAllocations : public EachJdk {};
ON_SOME_JDKS_FROM(8, HeapAllocations);

TEST_P(HeapAllocations, TellALeakFromGarbage) {
  const auto jvm = StartLeaks(rig, jdk,
                              {"-Xcheck:jni", "-XX:+UseG1GC", "-Xms600m", "-Xmx600m", "-Xmn16m",
                               "-XX:+ExplicitGCInvokesConcurrent"});
  const Outcome started = rig.Cli({"memory", "allocations", "--for", "10m", "--no-wait"});
  if (jdk.major == 8) {
    EXPECT_THAT(started.err, HasSubstr("needs JDK 11"));
    return;
  }
  for (const char* command : {"heap 200", "garbage 600"}) Tell(*jvm, command);
  EXPECT_THAT(rig.Cli({"memory", "allocations", "--stop"}).err, HasSubstr("no marking cycle"));
  Tell(*jvm, "gc 0");
  v1::AllocationProfile profile;
  Eventually("a marking cycle", [&] {
    return (profile = ProfileOf(rig, v1::ALLOCATION_KIND_HEAP)).sites(0).has_retained_bytes();
  });
  EXPECT_TRUE(HasFrame(profile.sites(0).stack(), "Leaks.keepOrders"));
  EXPECT_EQ(profile.sites(0).class_name(), "long[]");
  std::printf("%.1f MB under keepOrders\n",
              static_cast<double>(profile.sites(0).retained_bytes()) / kMegabyte);
  EXPECT_NEAR(profile.sites(0).retained_bytes(), 200 * kMegabyte, 55 * kMegabyte);
  EXPECT_EQ(profile.sites(0).promoted_bytes(), profile.sites(0).retained_bytes());
  const v1::AllocationSite garbage = Under(profile, "Leaks.makeGarbage");
  EXPECT_NEAR(garbage.allocated_bytes(), 600 * kMegabyte, 100 * kMegabyte);
  EXPECT_LT(garbage.retained_bytes() + garbage.promoted_bytes(), 3 * kMegabyte);
  EXPECT_THAT(rig.Cli({"memory", "allocations", "--format", "folded"}).out,
              HasSubstr(";Leaks.keepOrders:"));

  for (const char* command : {"release 0", "gc 0"}) Tell(*jvm, command);
  Eventually("the leak to be gone", [&] {
    return Under(ProfileOf(rig, v1::ALLOCATION_KIND_HEAP), "Leaks.keepOrders").retained_bytes() <
           3 * kMegabyte;
  });
  EXPECT_EQ(jvm->Finish(), 0);
  EXPECT_THAT(jvm->out(), Not(HasSubstr("WARNING")));
}

}  // namespace
}  // namespace jvmtap::rig

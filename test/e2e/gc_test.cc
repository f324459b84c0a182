#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "jvmtap/v1/counters.pb.h"
#include "jvmtap/v1/gc.pb.h"
#include "jvmtap/v1/safepoints.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

// The number that `pattern` captures, for each time that it matches.
std::vector<double> Numbers(const std::string& text, const std::string& pattern) {
  const RE2 compiled(pattern);
  re2::StringPiece rest(text);
  std::vector<double> numbers;
  for (std::string number; RE2::FindAndConsume(&rest, compiled, &number);) {
    std::ranges::replace(number, ',', '.');
    numbers.push_back(std::stod(number));
  }
  return numbers;
}

double Sum(const std::string& text, const std::string& pattern) {
  double sum = 0;
  for (const double number : Numbers(text, pattern)) sum += number;
  return sum;
}

class Gc : public EachJdk {
 protected:
  // A JVM that also writes a log of its own.
  std::unique_ptr<Process> Start(const Words& options, const Words& environment = {},
                                 const std::string& agent_options = {}) {
    Words command = {jdk.Tool("java"),    rig.Agent(agent_options),           "-cp",
                     WorkloadClassPath(), "-XX:+UnlockExperimentalVMOptions", "-Xmx128m"};
    if (jdk.major > 8)
      command.push_back("-Xlog:gc*=debug,gc+age=trace,gc+phases+task=trace,safepoint:file=" +
                        rig.dir() + "/own.log:level,tags:filecount=0");
    auto jvm = std::make_unique<Process>(Join(Join(command, options), {"Garbage"}), environment);
    jvm->Await("ready");
    pid = std::to_string(jvm->pid());
    rig.Settled(pid);
    return jvm;
  }

  std::string OwnLog() const { return ReadFile(rig.dir() + "/own.log"); }

  template <typename Reply, typename Request>
  Reply Ask() const {
    rig.Settled(pid);
    Request request;
    request.set_jvm(pid);
    return rig.Call<Reply>(request);
  }
  v1::GetGcResponse Get() const { return Ask<v1::GetGcResponse, v1::GetGcRequest>(); }
  v1::GetSafepointsResponse Safepoints() const {
    return Ask<v1::GetSafepointsResponse, v1::GetSafepointsRequest>();
  }

  void ExpectPausesAsLogged(const v1::GetGcResponse& reply) const {
    const std::string pause =
        R"(\[info *\]\[gc(?:,phases)? *\] GC\(\d+\) (?:\w: )?Pause .* (\d+[.,]\d+)ms)";
    EXPECT_GT(reply.total().count(), 3);
    EXPECT_EQ(reply.total().count(), Numbers(OwnLog(), pause).size());
    EXPECT_NEAR(reply.total().total_ns(), Sum(OwnLog(), pause) * 1e6, 100);
    EXPECT_EQ(reply.log_gaps(), 0);
  }

  std::string pid;
};
ON_JDKS_FROM(8, Gc);

TEST_P(Gc, PausesAgreeWithTheBeansAndRatesWithTheWorkload) {
  for (const std::string collector : {"Serial", "Parallel", "G1"}) {
    const auto jvm = Start({"-XX:+Use" + collector + "GC", "-Xms128m", "-Xmn24m"});
    Tell(*jvm, "churn 300");
    Tell(*jvm, "gc");
    jvm->Say("beans");
    const int64_t collections = jvm->AwaitNumber("collections");
    const v1::GetGcResponse reply = Get();
    EXPECT_EQ(reply.collector(), collector);
    // Parallel's explicit collection is a young and a full one within one pause.
    EXPECT_NEAR(reply.total().count(), collections, collector == "Parallel" ? 1 : 0) << collector;
    EXPECT_EQ(reply.pauses(0).kind(), "Full");
    EXPECT_EQ(reply.pauses(0).cause(), "System.gc()");
    const v1::GcPause& young = reply.pauses(3);
    EXPECT_EQ(young.cause(), collector == "G1" ? "G1 Evacuation Pause" : "Allocation Failure");
    EXPECT_NEAR(young.heap_before_bytes() - young.heap_after_bytes(), 20 << 20, 4 << 20)
        << collector;
    EXPECT_GT(reply.allocated_bytes_per_second(), 10e6);
    EXPECT_TRUE(reply.has_promoted_bytes_per_second());
    if (collector == "Parallel") continue;
    // Objects live for 32 MB of allocation: about half outlive one more young collection, and none
    // two.
    ASSERT_GE(reply.evacuation().ages_size(), 2) << collector;
    EXPECT_NEAR(reply.evacuation().ages(1).survival(), 0.6, 0.25) << collector;
  }
}

class GcLog : public Gc {
 protected:
  void ExpectG1AsLogged(const Words& environment) {
    const auto jvm = Start({"-XX:+UseG1GC", "-Xms128m", "-Xmn16m", "-XX:ParallelGCThreads=3",
                            "-XX:-UseDynamicNumberOfGCThreads"},
                           environment);
    ASSERT_EQ(rig.Cli({"gc", pid, "--detail", "1h"}).exit_status, 0);
    Tell(*jvm, "humongous 3");
    Tell(*jvm, "churn 300");
    const v1::GetGcResponse reply = Get();
    const std::string log = OwnLog();
    ExpectPausesAsLogged(reply);
    EXPECT_EQ(reply.unknown_log_lines(), 0);
    const v1::Evacuation& all = reply.evacuation();
    EXPECT_EQ(all.to_survivor().waste_bytes(),
              Sum(log, R"(Young PLAB allocation: .* wasted: (\d+)B)"));
    EXPECT_EQ(all.to_old().waste_bytes(), Sum(log, R"(Old PLAB allocation: .* wasted: (\d+)B)"));
    EXPECT_EQ(all.to_survivor().undo_waste_bytes(),
              Sum(log, R"(Young PLAB allocation: .* undo waste: (\d+)B)"));
    EXPECT_EQ(all.to_old().undo_waste_bytes(),
              Sum(log, R"(Old PLAB allocation: .* undo waste: (\d+)B)"));
    EXPECT_EQ(all.to_survivor().copied_bytes(),
              Sum(log, R"(Young PLAB allocation: .* used: (\d+)B, undo)") +
                  Sum(log, R"(Young other allocation: .*, direct allocated: (\d+)B)"));
    EXPECT_GT(all.to_survivor().copied_bytes(), 0);
    EXPECT_EQ(all.humongous_regions_allocated(), 6);

    // A concurrent thread's line may fall between a phase and its workers.
    std::string phases;
    for (const absl::string_view line : absl::StrSplit(log, '\n')) {
      if (absl::StrContains(line, "[gc,phases")) absl::StrAppend(&phases, line, "\n");
    }
    for (const v1::GcPause& pause : reply.pauses()) {
      const std::string gc = absl::StrCat(R"(GC\()", pause.id(), R"(\) )");
      std::vector<double> ages;
      for (const v1::Age& age : pause.evacuation().ages()) {
        // The log has no line for an age of which nothing survived.
        if (age.bytes() > 0) ages.push_back(static_cast<double>(age.bytes()));
      }
      EXPECT_EQ(ages, Numbers(log, gc + R"(- age +\d+: +(\d+) bytes)"));
      EXPECT_EQ(pause.evacuation().tenuring_threshold(),
                Sum(log, gc + R"(Desired .* new threshold (\d+))"));
      ASSERT_EQ(pause.evacuation().workers_size(), 3);
      for (int i = 0; i < 3; ++i) {
        const auto logged = [&](const std::string& phase) {
          return Sum(phases, absl::StrCat(gc, " +", phase, R"(.*\n.*GC\(\d+\)(?: +\S+){)", i,
                                          R"(} +([\d.,]+))"));
        };
        const v1::GcWorker& worker = pause.evacuation().workers(i);
        EXPECT_NEAR(worker.copy_ns(), logged("Object Copy") * 1e6, 1);
        EXPECT_NEAR(worker.termination_ns(), logged(R"(Termination \(ms)") * 1e6, 1);
        EXPECT_NEAR(worker.root_scan_ns(), logged("(?:Ext|Code) Root Scan") * 1e6, 1);
        EXPECT_NEAR(
            worker.remembered_set_ns(),
            logged("(?:Update RS|Scan RS|Remembered Sets|Log Buffers|Scan Heap Roots) \\(ms") * 1e6,
            1);
        EXPECT_EQ(worker.termination_attempts(), logged("Termination Attempts"));
      }
    }
    EXPECT_THAT(rig.Cli({"gc", pid, "--gc", "2"}).out, HasSubstr("The busiest worker"));
    int64_t stopped_ns = 0;
    const v1::GetSafepointsResponse safepoints = Safepoints();
    for (const v1::SafepointOperation& operation : safepoints.operations())
      stopped_ns += operation.stopped().total_ns();
    // Like the counters, the JVM's own log also has those from before the agent's start.
    const double logged_ns = Sum(OwnLog(), R"(were stopped: ([\d.,]+) seconds)") * 1e9 +
                             Sum(OwnLog(), R"(Total: (\d+) ns)");
    EXPECT_GE(stopped_ns, reply.total().total_ns());
    EXPECT_LE(stopped_ns, logged_ns + 1000);
    EXPECT_GT(safepoints.totals().stopped_ns(), logged_ns * 0.9);
    // JDK 11 reads the clock for its counter only after it has written the line.
    v1::GetCountersRequest counter;
    counter.set_jvm(pid);
    counter.add_globs("sun.rt.safepointTime");
    EXPECT_LE(safepoints.totals().stopped_ns(),
              jdk.major == 11 ? rig.Call<v1::GetCountersResponse>(counter).counters(0).ns()
                              : logged_ns * 1.1);

    ASSERT_EQ(rig.Cli({"gc", pid, "--detail", "off"}).exit_status, 0);
    Tell(*jvm, "churn 30");
    const v1::GetGcResponse usual = Get();
    EXPECT_EQ(usual.pauses(0).evacuation().workers_size(), 0);
    // Those lines have no tags.
    ExpectPausesAsLogged(usual);
    EXPECT_EQ(usual.unknown_log_lines(), 0);
    EXPECT_EQ(usual.evacuation().to_survivor().waste_bytes(),
              Sum(OwnLog(), R"(Young PLAB allocation: .* wasted: (\d+)B)"));
  }
};
ON_JDKS_FROM(11, GcLog);

TEST_P(GcLog, G1EqualsAnIndependentLog) { ExpectG1AsLogged({}); }

TEST_P(GcLog, G1EqualsAnIndependentLogWithDecimalCommas) {
  OutputOf({"localedef", "-i", "de_DE", "-f", "ISO-8859-1", rig.dir() + "/de_DE"});
  ExpectG1AsLogged({"LOCPATH=" + rig.dir(), "LC_ALL=de_DE"});
  EXPECT_TRUE(RE2::PartialMatch(OwnLog(), R"(Pause Young .* \d+,\d+ms)"));
}

TEST_P(GcLog, OtherCollectorsEqualAnIndependentLog) {
  for (const std::string collector : {"Serial", "Parallel", "Z", "Shenandoah"}) {
    if (collector == "Shenandoah" && jdk.major < 17) continue;
    const auto jvm = Start({"-XX:+Use" + collector + "GC"});
    Tell(*jvm, "churn 400");
    Tell(*jvm, "gc");
    rig.Settled(pid);
    ASSERT_EQ(jvm->Finish(), 0);
    const v1::GetGcResponse reply = Get();
    SCOPED_TRACE(collector);
    ExpectPausesAsLogged(reply);
    EXPECT_EQ(reply.collector(), collector == "Z" ? "ZGC" : collector);
    EXPECT_TRUE(reply.has_allocated_bytes_per_second());
    EXPECT_THAT(reply.pauses(),
                Contains(testing::Property(&v1::GcPause::has_heap_after_bytes, true)));
    EXPECT_THAT(reply.pauses(),
                Contains(testing::Property(&v1::GcPause::cause, HasSubstr("System.gc()"))));
  }
}

TEST_P(GcLog, ZgcsStallsEqualAnIndependentLog) {
  const auto jvm = Start({"-XX:+UseZGC"});
  Tell(*jvm, "overflow");
  const v1::Durations stalls = Get().allocation_stalls();
  const std::string stall = R"(Allocation Stall \(.*\) (\d+[.,]\d+)ms)";
  EXPECT_GT(stalls.count(), 0);
  EXPECT_EQ(stalls.count(), Numbers(OwnLog(), stall).size());
  EXPECT_NEAR(stalls.total_ns(), Sum(OwnLog(), stall) * 1e6, 100);
  EXPECT_THAT(rig.Cli({"gc"}).out, HasSubstr("ALLOCATION STALLS"));
}

TEST_P(GcLog, AnEvacuationFailureIsReported) {
  const auto jvm = Start({"-XX:+UseG1GC", "-Xmx64m", "-Xms64m", "-Xmn40m"});
  Tell(*jvm, "overflow");
  const v1::GetGcResponse reply = Get();
  EXPECT_GT(reply.evacuation().failures(), 0);
  EXPECT_EQ(
      reply.evacuation().failures(),
      Numbers(OwnLog(), R"(\[gc *\] GC\((\d+)\) (?:To-space exhausted|Pause .*Evacuation Failure))")
          .size());
  EXPECT_THAT(rig.Cli({"gc"}).out, HasSubstr("EVACUATION FAILURES"));
}

TEST_P(GcLog, SerialsFullCollectionsAreCountedOnce) {
  const auto jvm = Start({"-XX:+UseSerialGC", "-Xms128m", "-Xmn64m"});
  Tell(*jvm, "overflow");
  const int64_t paused_ns = Get().total().total_ns();
  const double full_ns = Sum(OwnLog(), R"(\[gc *\] GC\(\d+\) Pause Full .* (\d+[.,]\d+)ms)") * 1e6;
  EXPECT_GT(full_ns, 0);
  EXPECT_GE(paused_ns, full_ns);
  // Each pause lies within a safepoint.
  EXPECT_LE(paused_ns, Safepoints().totals().stopped_ns());
}

TEST_P(GcLog, ARestartedDaemonCoversOnlyWhatItSawOrHasSaved) {
  const auto jvm = Start({"-XX:+UseG1GC"});
  Tell(*jvm, "gc");
  Eventually("a second second", [&] { return Get().jvm().uptime().seconds() >= 1; });
  const int64_t pauses = Get().total().count();
  rig.StopDaemon(SIGTERM);
  rig.StartDaemon();
  Eventually("the reconnect", [&] { return Get().log_gaps() == 1; });
  EXPECT_EQ(Get().total().count(), pauses);

  rig.StopDaemon(SIGTERM);
  rig.StartDaemon({"--max-disk", "0"});
  const v1::GetGcResponse reply = Get();
  EXPECT_EQ(reply.log_gaps(), 1);
  EXPECT_GT(reply.range().since().seconds(), reply.jvm().start_time().seconds());
}

TEST_P(GcLog, ComesBackAfterTheUserDisablesLogging) {
  const auto jvm = Start({"-XX:+UseG1GC"});
  Tell(*jvm, "gc");
  OutputOf({jdk.Tool("jcmd"), pid, "VM.log", "disable"});
  const std::string users = OwnLog();
  Eventually("a pause after the gap", [&] {
    Tell(*jvm, "gc");
    return Get().total().count() > 1;
  });
  EXPECT_EQ(Get().log_gaps(), 1);
  EXPECT_EQ(OwnLog(), users);
  EXPECT_THAT(jvm->out(), Not(HasSubstr("[")));
}

TEST_P(GcLog, SaysSoWhileAFullHeapKeepsItOff) {
  const auto jvm = Start({"-XX:+UseSerialGC", "-Xmx32m"});
  Tell(*jvm, "crowd");
  OutputOf({jdk.Tool("jcmd"), pid, "VM.log", "disable"});
  AwaitPrinted(rig, {"gc", pid}, "the log has been turned off");
  Tell(*jvm, "release");
  Eventually("the log", [&] { return Get().missing().empty(); });
}

TEST_P(GcLog, OutlastsARotation) {
  const auto jvm = Start({"-XX:+UseG1GC"});
  Tell(*jvm, "gc");
  OutputOf({jdk.Tool("jcmd"), pid, "VM.log", "rotate"});
  Tell(*jvm, "gc");
  EXPECT_EQ(Get().total().count(), 2);
  EXPECT_EQ(Get().log_gaps(), 0);
}

TEST_P(Gc, ASlowSafepointShowsWhileItLastsAndIsThenTheWorst) {
  // A periodic safepoint, or one for a still thread's stack, could come first and be the slow one.
  const auto jvm = Start({"-XX:+UseParallelGC", "-XX:-UseCountedLoopSafepoints", "-Xbatch",
                          "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"},
                         {}, "waits=off");
  jvm->Say("stall 2000");
  Eventually("a pause in progress", [&] {
    return rig.Cli({"safepoints"}).err.find("IS IN A PAUSE NOW") != std::string::npos;
  });
  jvm->Await("ready");
  v1::GetSafepointsResponse reply;
  Eventually("the end of the pause",
             [&] { return (reply = Safepoints()).jvm().state() == v1::JVM_STATE_RUNNING; });
  EXPECT_GT(reply.totals().reach_ns(), 200'000'000);
  EXPECT_NEAR(reply.totals().reach_ns(), reply.totals().stopped_ns(),
              reply.totals().stopped_ns() * 0.1);
  EXPECT_THAT(reply.capabilities(), Contains("attach"));
  EXPECT_EQ(reply.totals().interrupts().size(), jdk.major == 8 ? 3 : 0);
  if (jdk.major == 8) {
    EXPECT_THAT(reply.missing(0).unavailable(), HasSubstr("need JDK 11"));
    return;
  }
  EXPECT_EQ(reply.worst(0).operation(), "ThreadDump");
  EXPECT_NEAR(reply.worst(0).reach_ns(), reply.totals().reach_ns(),
              reply.totals().reach_ns() * 0.1);
  EXPECT_EQ(reply.operations(0).name(), "ThreadDump");
}

}  // namespace
}  // namespace jvmtap::rig

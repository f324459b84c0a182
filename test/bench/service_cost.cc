// Measures what jvmtap costs programs that it was not tuned on, at a steady rate of requests. Each
// runs four times over: bare, with native memory tracking, with that and jvmtap, and with JFR. The
// four take turns at the load.
#include <re2/re2.h>

#include <array>
#include <deque>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kRounds = 3;
// The agent's slowest routine has this period.
constexpr int kTurnSeconds = 5;
constexpr int kWarmUpSeconds = 6;
constexpr int kParkFrames = 60;
constexpr char kTracking[] = "-XX:NativeMemoryTracking=summary";

struct Program {
  const char* title;
  const char* java_class;
  // In /usr/share/java.
  Words jars;
  int requests_per_second;
};

struct WaitCost {
  // With a stack that is recognised.
  double ns;
  // More for each frame of one that is not.
  double walked_frame_ns;
};

WaitCost MeasureWaitCost(const Jdk& jdk) {
  const Rig rig;
  const auto cost = [&](const Words& options) {
    return CpuNsPerItem(jdk, Join(options, {"ParkLoop", absl::StrCat(kParkFrames), "512"}),
                        200'000);
  };
  const double recognised_ns = cost({rig.Agent()});
  return {recognised_ns - cost({}),
          (cost({rig.Agent("internals=off")}) - recognised_ns) / kParkFrames};
}

// One way of running a program.
class Variant {
 public:
  Variant(const char* title, const Words& java, const Words& options, const char* java_class)
      : title_(title),
        jvm_(Join(Join(java, options), {"-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch",
                                        "-XX:+UseG1GC", "-XX:-UseDynamicNumberOfCompilerThreads",
                                        "-Xlog:safepoint:file=" + dir_.path() + "/safepoints",
                                        "Service", java_class, dir_.path()})),
        port_(jvm_.Await("port")) {}

  Process& jvm() { return jvm_; }

  void WarmUp(Process& load) const {
    load.Say(absl::StrCat(port_, " 0 ", kWarmUpSeconds));
    load.Await("tail");
  }

  // Returns the CPU time that it took. The compilers' is left out, since that ends in time.
  double TakeTurn(Process& load, int rate) {
    const auto cpu_ns = [&] {
      return ProcessCpuNs(jvm_.pid()) - ThreadsCpuNs(jvm_.pid(), "C1 ") -
             ThreadsCpuNs(jvm_.pid(), "C2 ");
    };
    const double before_ns = cpu_ns();
    // A turn takes longer if the program cannot keep up.
    const double ms = ElapsedMs([&] {
      load.Say(absl::StrCat(port_, " ", rate, " ", kTurnSeconds));
      tails_ms_.push_back(static_cast<double>(load.AwaitNumber("tail")) / 1e6);
    });
    const double ns = cpu_ns() - before_ns;
    cpu_.push_back(ns / ms / 1e4);
    return ns;
  }

  Words Row(const Variant& bare) const {
    return {title_, MedianAndRange(cpu_, 1, "%"), MedianAndRange(tails_ms_, 1, " ms"),
            absl::StrFormat("%+.0f MB", ResidentMb(jvm_.pid()) - ResidentMb(bare.jvm_.pid())),
            OtherSafepoints()};
  }

 private:
  // All since the start, but for the collector's and the compilers'.
  std::string OtherSafepoints() const {
    const std::string log = ReadFile(dir_.path() + "/safepoints");
    if (log.find("\"G1Collect") == std::string::npos)
      throw std::runtime_error("the log of safepoints has no collection");
    std::map<std::string, int> counts;
    re2::StringPiece rest(log);
    for (std::string name; RE2::FindAndConsume(&rest, R"re(Safepoint "(\w+)")re", &name);) {
      if (!RE2::FullMatch(name, "G1.*|CollectForMetadataAllocation|Cleanup|ICBufferFull"))
        ++counts[name];
    }
    return counts.empty() ? "None" : absl::StrJoin(counts, ", ", absl::PairFormatter(" × "));
  }

  const char* title_;
  ScratchDirectory dir_;
  Process jvm_;
  std::string port_;
  std::vector<double> cpu_;
  std::vector<double> tails_ms_;
};

struct Account {
  double waits, reused, walked, frames_walked, threads_ns, daemon_ns;
};

Account ReadAccount(Rig& rig, pid_t jvm) {
  const double threads_ns = ThreadsCpuNs(jvm, "jvmtap");
  const double daemon_ns = ProcessCpuNs(rig.daemon().pid());
  const auto status = rig.Call<v1::GetStatusResponse>(v1::GetStatusRequest());
  const auto figure = [&](const char* name) {
    return static_cast<double>(StatisticOf(status, name));
  };
  const v1::EventAccount& events = status.events();
  if (events.dropped_no_buffer() + events.dropped_no_slot() + events.dropped_in_transit() != 0)
    throw std::runtime_error("waits were dropped, which is cheaper than recording them");
  return {static_cast<double>(events.aggregated()),
          figure("stacks_reused"),
          figure("stacks_walked"),
          figure("frames_walked"),
          threads_ns,
          daemon_ns};
}

// Prints a row for each variant, and returns one about jvmtap's own share.
Words Measure(const Jdk& jdk, const Program& program, const WaitCost& cost) {
  const ScratchDirectory dir;
  std::string libraries = "/usr/share/java/slf4j-api.jar:/usr/share/java/slf4j-nop.jar";
  for (const std::string& jar : program.jars)
    absl::StrAppend(&libraries, ":/usr/share/java/", jar, ".jar");
  const Words java = {
      jdk.Tool("java"), "-cp",
      CompileJava(jdk, {"Service", "SteadyLoad", program.java_class}, libraries, dir)};
  const std::string recording = dir.path() + "/recording.jfr";
  Rig rig;
  std::deque<Variant> variants;
  const Variant& bare = variants.emplace_back("Nothing", java, Words(), program.java_class);
  variants.emplace_back("NMT", java, Words{kTracking}, program.java_class);
  Variant& tapped = variants.emplace_back("NMT and jvmtap", java, Words{kTracking, rig.Agent()},
                                          program.java_class);
  Variant& recorded = variants.emplace_back(
      "JFR", java, Words{"-XX:StartFlightRecording=filename=" + recording}, program.java_class);
  // Its young generation is large, so that it seldom pauses.
  Process load(Join(java, {"-XX:+UseSerialGC", "-Xmn1g", "-Xms1200m", "-XX:+AlwaysPreTouch",
                           "SteadyLoad", program.java_class}));
  for (const Variant& variant : variants) variant.WarmUp(load);

  std::array<std::vector<double>, 6> columns;
  auto& [waits, hits, threads, in_waits, share, daemon] = columns;
  for (int round = 0; round < kRounds; ++round) {
    for (Variant& variant : variants) {
      const Account before = ReadAccount(rig, tapped.jvm().pid());
      const double service_ns = variant.TakeTurn(load, program.requests_per_second);
      if (&variant != &tapped) continue;
      const Account after = ReadAccount(rig, tapped.jvm().pid());
      const auto change = [&](double Account::* figure) { return after.*figure - before.*figure; };
      if (change(&Account::waits) == 0) throw std::runtime_error("jvmtap recorded no wait");
      const double waits_ns = change(&Account::waits) * cost.ns +
                              change(&Account::frames_walked) * cost.walked_frame_ns;
      waits.push_back(change(&Account::waits) / kTurnSeconds);
      hits.push_back(100 * change(&Account::reused) /
                     (change(&Account::reused) + change(&Account::walked)));
      threads.push_back(100 * change(&Account::threads_ns) / service_ns);
      in_waits.push_back(100 * waits_ns / service_ns);
      share.push_back(threads.back() + in_waits.back());
      daemon.push_back(100 * change(&Account::daemon_ns) / service_ns);
    }
  }
  for (const Variant& variant : variants) {
    PrintCells(Join({&variant == &bare ? absl::StrCat(program.title, ", ",
                                                      program.requests_per_second, " a second")
                                       : ""},
                    variant.Row(bare)));
  }
  recorded.jvm().Finish();
  if (!RE2::PartialMatch(OutputOf({jdk.Tool("jfr"), "summary", recording}),
                         R"(jdk\.ExecutionSample +[1-9])"))
    throw std::runtime_error("JFR recorded no sample");
  const auto memory_bytes = static_cast<double>(StatisticOf(rig.Settled(), "agent_memory_bytes"));
  return {program.title,
          MedianAndRange(waits, 0),
          MedianAndRange(hits, 1, "%"),
          absl::StrFormat("%.2f%%", Median(threads)),
          absl::StrFormat("%.2f%%", Median(in_waits)),
          MedianAndRange(share, 2, "%"),
          MedianAndRange(daemon, 2, "%"),
          absl::StrFormat("%.1f MB", memory_bytes / (1 << 20))};
}

void Run() {
  const std::vector<Program> programs = {
      {"ZooKeeper", "ZooKeeperService", {"zookeeper"}, 4000},
      {"ActiveMQ",
       "ActiveMqService",
       {"activemq-broker", "activemq-client", "geronimo-jms_1.1_spec",
        "geronimo-j2ee-management-1.1-spec", "hawtbuf", "jackson-annotations", "jackson-core",
        "jackson-databind"},
       3000},
      {"Lucene in Jetty",
       "LuceneService",
       {"lucene-core-8.7.0", "jetty9-server", "jetty9-http", "jetty9-io", "jetty9-util",
        "servlet-api"},
       2000}};
  const Jdk jdk = Jdks(17).at(0);
  const WaitCost cost = MeasureWaitCost(jdk);
  absl::PrintF(
      "JDK %d. A wait is charged %.0f ns, and %.0f ns for each frame of a stack that is walked.\n",
      jdk.major, cost.ns, cost.walked_frame_ns);
  PrintHeadings({"Program and requests", "With", "Share of a core", "p99.9", "Resident memory",
                 "Other safepoints"});
  std::vector<Words> shares;
  shares.reserve(programs.size());
  for (const Program& program : programs) shares.push_back(Measure(jdk, program, cost));
  PrintHeadings({"Program", "Waits a second", "Stacks recognised", "Agent's threads", "In waits",
                 "Agent in all", "Daemon", "Agent's tables and buffers"});
  for (const Words& row : shares) PrintCells(row);
}

}  // namespace
}  // namespace jvmtap::rig

int main() { return jvmtap::rig::RunBenchmark(jvmtap::rig::Run); }

// Measures the CPU that the whole JVM process spends per recorded wait, for jvmtap and its peers,
// and checks that each of them recorded the waits that it is charged for. The JVMs take short
// turns, so that a change in the machine's speed falls on all of them.
#include <re2/re2.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kWarmUpTurns = 4;
constexpr int kTurns = 15;

struct Case {
  const char* name;
  int frames = 60;
  int stacks = 512;
  // A number of threads, or a kind of HandOver.
  std::string form = "1";
  const char* option = "-Xmixed";
  int64_t waits_per_turn = 40'000;
  const char* agent_options = "";

  bool hands_over() const { return !absl::ascii_isdigit(form[0]); }
  // The first thread of a hand-over finds the lock free.
  int64_t all_waits() const {
    return (kWarmUpTurns + kTurns) * (waits_per_turn - (hands_over() ? 1 : 0));
  }
  // So that the cheap JVMs do not stand idle, and get charged for that, during most of the run.
  Case ForCheapJvms() const {
    Case longer = *this;
    if (!hands_over() && (stacks < 1000 || *agent_options != '\0')) longer.waits_per_turn *= 5;
    return longer;
  }
};

class Contestant {
 public:
  Contestant(const Jdk& jdk, const Case& load, const Words& tool)
      : load_(load),
        // On two cores, a hand-over costs whatever the threads spend on spinning.
        jvm_(Join(Join(load.hands_over() ? Words{"taskset", "-c", "0"} : Words{},
                       Join({jdk.Tool("java"), "-XX:+UseG1GC", "-cp", WorkloadClassPath()}, tool)),
                  {load.option, "ParkLoop", absl::StrCat(load.frames), absl::StrCat(load.stacks),
                   load.form})) {
    jvm_.Await("ready");
  }

  // What its background threads do until its next turn counts towards this one.
  void TakeTurn() {
    cpu_ns_.push_back(ProcessCpuNs(jvm_.pid()));
    jvm_.Say(absl::StrCat(load_.waits_per_turn));
    jvm_.Await("ready");
  }
  void NoteEnd() { cpu_ns_.push_back(ProcessCpuNs(jvm_.pid())); }
  void Finish() {
    if (jvm_.Finish() != 0) throw std::runtime_error("the load failed: " + jvm_.out() + jvm_.err());
  }

  double CpuNsPerWait(int turn) const {
    return (cpu_ns_[turn + 1] - cpu_ns_[turn]) / static_cast<double>(load_.waits_per_turn);
  }

 private:
  const Case& load_;
  Process jvm_;
  std::vector<double> cpu_ns_;
};

// Sorted.
std::vector<double> Added(const Contestant& tool, const Contestant& bare) {
  std::vector<double> added;
  for (int turn = kWarmUpTurns; turn < kWarmUpTurns + kTurns; ++turn)
    added.push_back(tool.CpuNsPerWait(turn) - bare.CpuNsPerWait(turn));
  std::ranges::sort(added);
  return added;
}

std::string WithQuartiles(const std::vector<double>& sorted) {
  return absl::StrFormat("%.0f (%.0f to %.0f)", Median(sorted), sorted[sorted.size() / 4],
                         sorted[sorted.size() * 3 / 4]);
}

// The share of the waits that it recorded with their stacks.
double RecordedShare(const Rig& rig, const Case& load) {
  const v1::GetStatusResponse status = rig.Settled();
  if (StatisticOf(status, "frames_total") < load.all_waits() * (load.frames - 3))
    throw std::runtime_error("jvmtap's stacks are too shallow");
  return static_cast<double>(rig.Locks({}).total().count() -
                             StatisticOf(status, "stacks_unknown")) /
         static_cast<double>(load.all_waits());
}

// Whether the recording has the waits.
bool HasWaits(const Jdk& jdk, const std::string& file, const Case& load) {
  const char* event = absl::EndsWith(load.form, "monitor") ? "JavaMonitorEnter" : "ThreadPark";
  int64_t recorded = 0;
  RE2::PartialMatch(OutputOf({jdk.Tool("jfr"), "summary", file}),
                    absl::StrCat(R"(jdk\.)", event, R"(\s+(\d+))"), &recorded);
  return recorded >= load.all_waits() * 99 / 100;
}

// Each writes a flight recording to DIR/NAME.jfr.
std::map<std::string, Words> Peers(const std::string& dir) {
  std::ofstream settings(dir + "/waits.jfc");
  settings << R"(<configuration version="2.0">)";
  for (const char* event : {"ThreadPark", "JavaMonitorEnter"}) {
    settings << R"(<event name="jdk.)" << event << R"("><setting name="enabled">true</setting>)"
             << R"(<setting name="stackTrace">true</setting>)"
             << R"(<setting name="threshold">0 ms</setting></event>)";
  }
  settings << "</configuration>";
  std::map<std::string, Words> peers;
  peers["JFR"] = {"-XX:FlightRecorderOptions=stackdepth=256",
                  absl::StrCat("-XX:StartFlightRecording=settings=", dir,
                               "/waits.jfc,maxsize=8G,filename=", dir, "/JFR.jfr")};
  if (const char* library = std::getenv("JVMTAP_ASYNC_PROFILER")) {
    peers["async-profiler"] = {absl::StrCat("-agentpath:", library, "=start,lock=0,jfr,file=", dir,
                                            "/async-profiler.jfr")};
  }
  return peers;
}

void Compare(const Jdk& jdk, const Case& load) {
  const Rig rig;
  const ScratchDirectory dir;
  const std::map<std::string, Words> peers = Peers(dir.path());
  std::deque<Contestant> jvms;
  const Case longer = load.ForCheapJvms();
  const Contestant& bare = jvms.emplace_back(jdk, longer, Words{});
  const Contestant& jvmtap = jvms.emplace_back(jdk, longer, Words{rig.Agent(load.agent_options)});
  std::map<std::string, const Contestant*> peer_jvms;
  for (const auto& [name, options] : peers)
    peer_jvms[name] = &jvms.emplace_back(jdk, load, options);
  for (int turn = 0; turn < kWarmUpTurns + kTurns; ++turn) {
    for (Contestant& jvm : jvms) jvm.TakeTurn();
  }
  for (Contestant& jvm : jvms) jvm.NoteEnd();
  for (Contestant& jvm : jvms) jvm.Finish();
  if (const double share = RecordedShare(rig, longer); share < 0.99) {
    absl::PrintF("| %d | %s | Misses %.0f%% of the stacks |\n", jdk.major, load.name,
                 100 * (1 - share));
    return;
  }

  const std::vector<double> ours = Added(jvmtap, bare);
  std::string line = absl::StrCat("| ", jdk.major, " | ", load.name, " | ", WithQuartiles(ours));
  double ratio = 0;
  for (const auto& [name, jvm] : peer_jvms) {
    if (!HasWaits(jdk, absl::StrCat(dir.path(), "/", name, ".jfr"), load)) {
      absl::StrAppend(&line, " | Misses waits");
      continue;
    }
    const std::vector<double> theirs = Added(*jvm, bare);
    absl::StrAppend(&line, " | ", WithQuartiles(theirs));
    ratio = std::max(ratio, Median(ours) / Median(theirs));
  }
  absl::PrintF("%s | %s |\n", line, ratio > 0 ? absl::StrFormat("%.2f", ratio) : "");
}

std::vector<Case> Cases(int major) {
  std::vector<Case> cases = {{"1 stack", 60, 1}, {"512 stacks"}};
  if (major == 17) {
    cases.insert(cases.end(),
                 {{"50,000 stacks", 60, 50'000, "1", "-Xmixed", 50'000},
                  {"50,000 stacks, `memory=100`", 60, 50'000, "1", "-Xmixed", 50'000, "memory=100"},
                  {"16 frames", 16},
                  {"250 frames", 250, 512, "1", "-Xmixed", 20'000},
                  {"No inlining", 60, 512, "1", "-XX:-Inline"},
                  {"Interpreted", 60, 512, "1", "-Xint", 10'000},
                  {"2 threads", 60, 512, "2"},
                  {"2,000 threads", 60, 1, "2000", "-Xmixed", 40'000}});
  }
  if (major == 17 || major == 25) {
    cases.insert(cases.end(), {{"ReentrantLock, handed over", 60, 512, "lock", "-Xmixed", 10'000},
                               {"Monitor, handed over", 60, 512, "monitor", "-Xmixed", 10'000}});
  }
  if (major >= 21) {
    cases.push_back({"Virtual threads, `virtual-threads=on`", 60, 512, "virtual", "-Xmixed", 10'000,
                     "virtual-threads=on"});
  }
  return cases;
}

}  // namespace
}  // namespace jvmtap::rig

// An argument selects the cases whose names contain it.
int main(int argc, char** argv) {
  using namespace jvmtap::rig;
  return RunBenchmark([&] {
    absl::PrintF("Added per recorded wait, in ns: median (quartiles) of %d turns\n\n", kTurns);
    const bool has_profiler = std::getenv("JVMTAP_ASYNC_PROFILER") != nullptr;
    absl::PrintF("| JDK | Case | jvmtap | JFR |%s Ratio |\n",
                 has_profiler ? " async-profiler |" : "");
    absl::PrintF("|---|---|---|---|%s---|\n", has_profiler ? "---|" : "");
    for (const Jdk& jdk : Jdks()) {
      for (const Case& load : Cases(jdk.major)) {
        if (argc == 1 || absl::StrContains(load.name, argv[1])) Compare(jdk, load);
      }
    }
  });
}

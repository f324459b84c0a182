// Times every call of the API, the commands and the scrape against a real daemon: on a history of
// 100 minutes, on one of a week, and on a real JVM for those that need its agent.
#include <google/protobuf/text_format.h>

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "proto/services.h"
#include "test/bench/busy_history.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kRounds = 7;
constexpr int64_t kWeek = int64_t{168} * 3600;

// A call's name and its request in text format, or the words of a command. $RANGE stands for the
// range of time, and $N for the number of the round.
using Probes = std::initializer_list<const char*>;

const Probes kReads = {"QueryLocks group_by: LOCK_KEY_LOCK_CLASS $RANGE",
                       "QueryLocks group_by: LOCK_KEY_WAITER_STACK $RANGE",
                       "QueryLocks group_by: LOCK_KEY_OWNER_STACK $RANGE",
                       "BatchQueryLocks queries {} queries { group_by: LOCK_KEY_LOCK } $RANGE",
                       "StreamLocks query { group_by: LOCK_KEY_WAITER_STACK $RANGE }",
                       "GetGc $RANGE",
                       "GetSafepoints $RANGE",
                       "GetCounters $RANGE",
                       "GetSeries globs: 'sun.gc.*.used' $RANGE",
                       "GetMemory $RANGE",
                       "DiffMemory $RANGE",
                       "Diagnose $RANGE",
                       "ExportBundle $RANGE",
                       "ListDiagnoses",
                       "ListJvms",
                       "GetStatus",
                       "ListThreads",
                       "ListDeadlocks",
                       "ListBaselines",
                       "ListEventKinds",
                       "jvmtap locks $RANGE",
                       "jvmtap locks --by waiter-stack --format folded $RANGE",
                       "jvmtap gc $RANGE",
                       "jvmtap safepoints $RANGE",
                       "jvmtap counters $RANGE",
                       "jvmtap memory $RANGE",
                       "jvmtap memory diff $RANGE",
                       "jvmtap diagnose $RANGE",
                       "jvmtap export --output - $RANGE",
                       "jvmtap top --once",
                       "jvmtap ps",
                       "jvmtap status",
                       "jvmtap stat -gc",
                       "jvmtap threads",
                       "jvmtap deadlocks",
                       "jvmtap events list",
                       "/metrics"};

const Probes kWithAgent = {"ResetAgent statistics: true",
                           "SetGcDetail duration { seconds: 1 }",
                           "RefreshThreads",
                           "RefreshMemory",
                           "CreateBaseline label: 'call$N'",
                           "GetBaseline label: 'call$N'",
                           "DeleteBaseline label: 'call$N'",
                           "ImportBaseline label: 'file$N' text: '$NMT'",
                           "SampleAllocations duration { seconds: 1 }",
                           "GetAllocations",
                           "SetEventDefaults enable: 'lock-wait'",
                           "Subscribe kinds: 'lock-wait'",
                           "Watch jvms {}",
                           "jvmtap memory --refresh",
                           "jvmtap memory baseline command$N",
                           "jvmtap memory show command$N",
                           "jvmtap memory list",
                           "jvmtap memory delete command$N",
                           "jvmtap events enable lock-wait"};

// An endless stream is timed until its first reply.
double CallMs(const Client& client, const std::string& probe) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(probe, absl::MaxSplits(' ', 1));
  const auto* method =
      *std::ranges::find(ApiMethods(), parts.first, &google::protobuf::MethodDescriptor::name);
  const auto request = NewMessage(method->input_type());
  const auto reply = NewMessage(method->output_type());
  if (!google::protobuf::TextFormat::ParseFromString(parts.second, request.get()))
    throw std::runtime_error("not a request: " + probe);
  const bool ends = parts.first != "Watch" && parts.first != "Subscribe";
  return ElapsedMs([&] {
    const absl::Status status = method->server_streaming()
                                    ? client.Stream(*request, *reply, [&] { return ends; })
                                    : client.Call(*request, *reply);
    if (!status.ok()) throw std::runtime_error(probe + ": " + status.ToString());
  });
}

// A range's ends move with the round, since their alignment decides how many rows are read.
std::string TimeRounds(Rig& rig, const std::string& probe, int64_t seconds,
                       const std::string& nmt) {
  const bool is_command = probe.starts_with("jvmtap ");
  const Client client(rig.dir() + "/api.sock", kPatience);
  CallMs(client, "ListJvms");
  std::vector<double> times;
  // What takes seconds varies little, and is not repeated.
  for (int64_t round = 0; round < kRounds && (round == 0 || times[0] < 1000); ++round) {
    const int64_t now = absl::ToUnixSeconds(absl::Now());
    const int64_t since = seconds - 17 * round;
    const int64_t until = 5 * round;
    const std::string range =
        is_command ? absl::StrFormat("--since %ds --until %ds", since, until + 1)
                   : absl::StrFormat("range { since { seconds: %d } until { seconds: %d } }",
                                     now - since, now - until);
    const std::string text =
        absl::StrReplaceAll(probe, {{"$RANGE", range}, {"$NMT", nmt}, {"$N", absl::StrCat(round)}});
    if (is_command) {
      const Words words = absl::StrSplit(text.substr(text.find(' ') + 1), ' ');
      times.push_back(
          CommandMs(Join({Installed("bin/jvmtap"), "--dir", rig.dir(), "--timeout", "1m"}, words)));
    } else if (probe == "/metrics") {
      // So that each has a new second to take in.
      absl::SleepFor(absl::Seconds(1));
      times.push_back(ScrapeOf(HttpPortOf(rig)).ms);
    } else {
      times.push_back(CallMs(client, text));
    }
  }
  return absl::StrFormat("%.1f (%.1f)", Median(times), std::ranges::max(times));
}

// A failure does not cost the rest of a long run, such as that of a bundle that would be too large.
std::string Time(Rig& rig, const std::string& probe, int64_t seconds, const std::string& nmt = "") {
  try {
    return TimeRounds(rig, probe, seconds, nmt);
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return "Failed";
  }
}

std::string TitleOf(const std::string& probe) {
  return absl::StrCat(
      "`",
      absl::StrReplaceAll(probe,
                          {{" $RANGE", ""}, {" text: '$NMT'", ""}, {"$N", ""}, {"LOCK_KEY_", ""}}),
      "`");
}

// A daemon that serves a history, whose JVM runs on.
struct Served {
  Served(BusyHistory& history, int64_t seconds)
      : rig({"--data-dir", history.dir(), "--http", "127.0.0.1:0"}),
        start_ms(absl::ToDoubleMilliseconds(absl::Now() - started)),
        jvm(history.Resume(rig)) {
    rig.Settled();
    const int64_t waits = rig.Call<v1::QueryLocksResponse>(v1::QueryLocksRequest()).total().count();
    if (waits < seconds * BusyHistory::kWaitsPerSecond)
      throw std::runtime_error(absl::StrCat("the history has only ", waits, " waits"));
    absl::PrintF("%d waits take at most %d MB on disk, and a daemon starts on them in %.0f ms.\n",
                 waits, history.peak_bytes() >> 20, start_ms);
  }

  const absl::Time started = absl::Now();
  Rig rig;
  const double start_ms;
  std::jthread jvm;
};

void TimeReads(const Jdk& jdk) {
  const Tape tape = RecordBusyAgent(jdk);
  BusyHistory short_history(tape, kWeek / 100);
  BusyHistory long_history(tape, kWeek);
  Served small(short_history, kWeek / 100);
  Served large(long_history, kWeek);
  PrintHeadings({"Median ms (slowest)", "All of 100 minutes", "All of a week", "Its last hour",
                 "Its last 5 minutes"});
  for (const std::string probe : kReads) {
    const bool has_range = probe.find("$RANGE") != std::string::npos;
    PrintCells({TitleOf(probe), Time(small.rig, probe, kWeek / 100), Time(large.rig, probe, kWeek),
                has_range ? Time(large.rig, probe, 3600) : "",
                has_range ? Time(large.rig, probe, 300) : ""});
  }
}

void TimeWithAgent(const Jdk& jdk) {
  Rig rig({"--max-pauses-per-minute", "1000"});
  const auto jvm = rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "Crowd", "200", "300", "4"});
  jvm->Say("steady 2000");
  rig.Settled();
  const std::string nmt = absl::StrReplaceAll(
      OutputOf({jdk.Tool("jcmd"), absl::StrCat(jvm->pid()), "VM.native_memory"}), {{"\n", "\\n"}});
  PrintHeadings({"With a real JVM", "Median ms (slowest)"});
  for (const std::string probe : kWithAgent) PrintCells({TitleOf(probe), Time(rig, probe, 0, nmt)});

  std::vector<double> times;
  for (int round = 0; round < kRounds; ++round) {
    Process bare({jdk.Tool("java"), "-cp", WorkloadClassPath(), "Idle"});
    bare.Await("ready");
    times.push_back(CommandMs(
        {Installed("bin/jvmtap"), "--dir", rig.dir(), "attach", absl::StrCat(bare.pid())}));
  }
  PrintCells(
      {"`jvmtap attach`", absl::StrFormat("%.1f (%.1f)", Median(times), std::ranges::max(times))});
}

void Run() {
  std::set<std::string> probed;
  for (const Probes& probes : {kReads, kWithAgent}) {
    for (const std::string probe : probes) probed.insert(probe.substr(0, probe.find(' ')));
  }
  for (const auto* method : ApiMethods()) {
    if (!probed.contains(method->name())) absl::PrintF("%s is not timed.\n", method->name());
  }
  const Jdk jdk = Jdks(17).at(0);
  TimeWithAgent(jdk);
  TimeReads(jdk);
}

}  // namespace
}  // namespace jvmtap::rig

int main() { return jvmtap::rig::RunBenchmark(jvmtap::rig::Run); }

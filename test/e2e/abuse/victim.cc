#include "test/e2e/abuse/victim.h"

#include <csignal>
#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "jvmtap/v1/events.pb.h"
#include "jvmtap/v1/memory.pb.h"
#include "jvmtap/v1/threads.pb.h"
#include "proto/event_kinds.h"

namespace jvmtap::rig {
namespace {

constexpr Kinds kDefaultable = kAllKinds & ~kWatchKinds;

int64_t Dropped(const v1::EventAccount& events) {
  return events.dropped_no_buffer() + events.dropped_no_slot() + events.dropped_in_transit();
}

// Those of -Xcheck:jni, the agent and uncaught exceptions, each with the line that says where.
// A full heap may strike any thread.
std::set<std::string> Complaints(const std::string& output) {
  std::set<std::string> complaints;
  const Words lines = absl::StrSplit(output + "\n", '\n');
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    // The flight recorder does not name what its hook threw, and a dying thread's handler may find
    // no room to finish its line.
    if (absl::StrContains(lines[i], "OutOfMemoryError") ||
        absl::StrContains(lines[i], "during execution of") ||
        (lines[i].starts_with("Exception in thread") &&
         absl::StrContains(lines[i + 1], "OutOfMemoryError thrown from")))
      continue;
    for (const char* mark : {"WARNING", "Warning", "FATAL", "jvmtap:", "Exception"}) {
      if (absl::StrContains(lines[i], mark)) complaints.insert(lines[i] + lines[i + 1]);
    }
  }
  return complaints;
}

// One of the other calls that make the agent act.
void Meddle(const Client& client, std::mt19937& random) {
  const uint32_t choice = random() % 4;
  if (choice == 0) {
    v1::ResetAgentRequest request;
    request.set_metadata(true);
    client.Call<v1::ResetAgentResponse>(request).IgnoreError();
  } else if (choice == 1) {
    client.Call<v1::RefreshMemoryResponse>(v1::RefreshMemoryRequest()).IgnoreError();
  } else if (choice == 2) {
    v1::RefreshThreadsRequest request;
    request.set_dump(true);
    client.Call<v1::RefreshThreadsResponse>(request).IgnoreError();
  }
}

void SubscribeBriefly(const Client& client, Kind kind, std::mt19937& random) {
  v1::SubscribeRequest request;
  request.add_kinds(NameOf(kind));
  request.set_stacks(true);
  if (Has(kWatchKinds, kind))
    request.set_target(kind == Kind::kMethodCall ? "CodeFaults.rest" : "Bustle.work");
  if (Has(kPerThreadKinds, kind) && random() % 4 != 0) request.set_threads("*[135r]");
  client.Within(absl::Milliseconds(100 + random() % 200))
      .Stream<v1::SubscribeResponse>(request, [](const auto& reply) { return reply.has_jvm(); })
      .IgnoreError();
}

}  // namespace

std::string Built(const std::string& file) {
  return std::filesystem::absolute("test/e2e/abuse/" + file);
}

uint32_t Seed() {
  const char* seed = std::getenv("JVMTAP_SEED");
  return seed != nullptr ? std::stoul(seed) : 1;
}

std::vector<Collector> CollectorsOf(const Jdk& jdk) {
  const std::string unlock = "-XX:+UnlockExperimentalVMOptions";
  const std::string flags =
      OutputOf({jdk.Tool("java"), unlock, "-XX:+PrintFlagsFinal", "-version"});
  std::vector<Collector> collectors;
  for (const std::string name : {"Serial", "Parallel", "ConcMarkSweep", "G1", "Z", "Shenandoah"}) {
    const std::string use = "Use" + name + "GC";
    if (flags.find(" " + use + " ") == std::string::npos) continue;
    collectors.push_back({name, {unlock, "-XX:+" + use}});
    if (name == "Z" && jdk.major == 21)
      collectors.push_back({"GenerationalZ", {"-XX:+" + use, "-XX:+ZGenerational"}});
    if (name == "Shenandoah" && jdk.major >= 25) {
      collectors.push_back(
          {"GenerationalShenandoah", {"-XX:+" + use, "-XX:ShenandoahGCMode=generational"}});
    }
  }
  return collectors;
}

const std::vector<Fault>& Faults() {
  static const std::vector<Fault> faults = {
      {"loaders", 150},     {"redefine", 40}, {"deoptimise", 20}, {"overflow", 4},
      {"threads", 200},     {"churn", 300},   {"virtual", 6000},  {"pressure", 20},
      {"descriptors", 400}, {"children", 5},  {"stop", 40},       {"malloc", 1000},
      {"libraries", 200}};
  return faults;
}

Words AbuseArguments(const Jdk& jdk) {
  return Join(jdk.major >= 21 ? Words{"--enable-native-access=ALL-UNNAMED"} : Words{},
              {"-agentpath:" + Built("libbystander.so"), "-Dlibrary=" + Built("libtransient.so"),
               "-cp", WorkloadClassPath(), "Abuse", absl::StrCat(Seed())});
}

std::jthread SwitchEvents(const Rig& rig, uint32_t seed) {
  return std::jthread([client = rig.client(), seed](const std::stop_token& stop) {
    std::mt19937 random(seed);
    // Calls may fail, since the JVM may be stuck in a fault or be exiting.
    while (!stop.stop_requested()) {
      v1::SetEventDefaultsRequest request;
      ForEachKind(kDefaultable, [&](Kind kind) {
        random() % 2 == 0 ? request.add_disable(NameOf(kind)) : request.add_reset(NameOf(kind));
      });
      client.Call<v1::SetEventDefaultsResponse>(request).IgnoreError();
      Meddle(client, random);
      SubscribeBriefly(client, static_cast<Kind>(random() % kKindCount), random);
      absl::SleepFor(absl::Milliseconds(random() % 20));
    }
  });
}

Victim::Victim(const Rig& rig, const Jdk& jdk, const Setting& setting) : rig_(rig) {
  std::string all = "verify=on,virtual-threads=on,waits=0," + setting.agent_options;
  ForEachKind(kDefaultable, [&](Kind kind) { all += ",enable=" + NameOf(kind); });
  // -Xcheck:jni complains if a shell has made this process ignore it.
  std::signal(SIGINT, SIG_DFL);
  Words java = {jdk.Tool("java"),
                "-Xcheck:jni",
                "-XX:NativeMemoryTracking=summary",
                "-XX:+IgnoreUnrecognizedVMOptions",
                "-XX:+ErrorFileToStderr",
                "-XX:+EnableDynamicAgentLoading"};
  if (!setting.attach_during) java.push_back(rig.Agent(all + ",watches=on"));
  jvm_ = std::make_unique<Process>(
      Join(Join(java, setting.options), Join(AbuseArguments(jdk), setting.arguments)));
  jvm_->Await("ready");
  if (const std::optional<Fault>& fault = setting.attach_during) {
    jvm_->Say(absl::StrCat(fault->name, " ", fault->amount));
    Words words = {"attach", absl::StrCat(jvm_->pid())};
    for (const absl::string_view option : absl::StrSplit(all, ',', absl::SkipEmpty()))
      words.push_back(absl::StrCat("--agent=", option));
    const Outcome attach = rig.Cli(words);
    if (attach.exit_status != 0) throw std::runtime_error(attach.err + jvm_->out() + jvm_->err());
    ledger_ = jvm_->AwaitNumber("ledger");
  }
  TurnEverythingOn();
}

void Victim::TurnEverythingOn() {
  v1::SetEventDefaultsRequest reset;
  ForEachKind(kDefaultable, [&](Kind kind) { reset.add_reset(NameOf(kind)); });
  Eventually("the agent",
             [&] { return rig_.client().Call<v1::SetEventDefaultsResponse>(reset).ok(); });
  watches_.clear();
  for (const Words& watch :
       {Words{"field", "CodeFaults$Patient.version"}, Words{"method", "CodeFaults$Patient.run"}}) {
    watches_.push_back(std::make_unique<Process>(
        Join(Join({Installed("bin/jvmtap"), "--dir", rig_.dir(), "watch"}, watch),
             {"--threads", "watched*", "--summary", "--for", "10m"})));
  }
  Eventually("every kind to be on", [&] {
    const auto list = rig_.Call<v1::ListEventKindsResponse>(v1::ListEventKindsRequest());
    return std::ranges::all_of(list.kinds(), [](const v1::EventKind& kind) {
      return kind.enabled() || !kind.subscriptions().empty() || !kind.unavailable().empty();
    });
  });
}

void Victim::Inflict(const Fault& fault) {
  jvm_->Say(absl::StrCat(fault.name, " ", fault.amount));
  try {
    do {
      ledger_ = jvm_->AwaitNumber("ledger");
    } while (ledger_ < 0);
  } catch (const std::runtime_error& error) {
    // For a thread dump, if the JVM can still give one.
    jvm_->Signal(SIGQUIT);
    absl::SleepFor(absl::Seconds(3));
    throw std::runtime_error(absl::StrCat(fault.name, ": ", error.what(), "\n", jvm_->out()));
  }
}

v1::GetStatusResponse Victim::Audit(bool switched) {
  v1::GetStatusResponse status;
  const v1::EventAccount* events = nullptr;
  Eventually("observed = aggregated + dropped", [&] {
    status = rig_.Settled();
    events = &status.events();
    return events->observed() == events->aggregated() + Dropped(*events);
  });
  EXPECT_EQ(StatisticOf(status, "stacks_wrong"), 0);
  EXPECT_LT(StatisticOf(status, "agent_memory_bytes"), 16 << 20);

  const int64_t missing =
      ledger_ - rig_.Call<v1::QueryLocksResponse>(OfClass("*Ledger")).total().count();
  EXPECT_GE(missing, missing_) << "waits were counted twice";
  if (!switched) {
    EXPECT_LE(missing - missing_, Dropped(*events) - dropped_) << "waits were lost uncounted";
  }
  missing_ = missing;
  dropped_ = Dropped(*events);
  return status;
}

void Victim::End(const std::string& way) {
  jvm_->Say(way + " 300");
  const int exit_status = jvm_->Finish();
  EXPECT_EQ(exit_status, 0) << jvm_->out() << jvm_->err();
  std::string output = jvm_->out() + jvm_->err();
  // JDK 8's launcher draws this once by itself.
  const std::string launchers =
      "WARNING in native method: JNI call made without checking exceptions when required to from "
      "CallStaticObjectMethod\nready";
  if (const size_t at = output.find(launchers); at < output.find("ready"))
    output.erase(at, launchers.size());
  EXPECT_THAT(Complaints(output), testing::IsEmpty());
}

}  // namespace jvmtap::rig

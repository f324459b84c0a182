#include <google/protobuf/util/json_util.h>
#include <netinet/in.h>
#include <re2/re2.h>

#include <csignal>
#include <deque>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "jvmtap/v1/fleet.pb.h"
#include "test/e2e/fixtures.h"

namespace jvmtap::rig {
namespace {

using ::testing::ContainsRegex;
using ::testing::UnorderedElementsAreArray;

double ResidentBytesOf(pid_t pid) {
  double pages = 0;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> pages >> pages;
  return pages * getpagesize();
}

// A daemon on a loopback port, and perhaps a JVM.
struct Pod {
  Pod() {
    RE2::PartialMatch(rig.daemon().err(), R"(on port (\d+))", &port);
    address = absl::StrCat("127.0.0.1:", port);
  }
  Pod(const Pod&) = delete;
  ~Pod() { close(holder); }

  void StartJvm(const std::string& options) {
    jvm = rig.Java(
        Jdks().back(),
        {"-Xint", "-Xmx32m", "-XX:+UseSerialGC", "-XX:MaxDirectMemorySize=1g", "Replica"}, options);
    jvm->Await("ready");
  }
  // The port stays taken, so that no other program comes to be asked in the daemon's place.
  void Kill() {
    rig.StopDaemon(SIGKILL);
    const int on = 1;
    setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    const sockaddr_in own{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    ASSERT_EQ(bind(holder, reinterpret_cast<const sockaddr*>(&own), sizeof(own)), 0);
  }

  Rig rig{{"--listen", "127.0.0.1:0"}};
  uint16_t port = 0;
  std::string address;
  int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::unique_ptr<Process> jvm;
};

class ManyDaemons : public ::testing::Test {
 protected:
  Pod& AddPod() {
    Pod& pod = pods.emplace_back();
    std::ofstream(list, std::ios::app) << pod.address << "\n";
    return pod;
  }
  // Four of shop, in zones a and b.
  void AddShops() {
    for (int i = 0; i < 4; ++i) {
      Pod& pod = AddPod();
      pod.StartJvm(absl::StrCat("name=shop,label=pod:shop-", i, ",label=zone:", i < 3 ? "a" : "b"));
      Tell(*pod.jvm, "waits 2 1");
    }
  }
  void Settle() const {
    for (const Pod& pod : pods) {
      if (pod.jvm) pod.rig.Settled();
    }
  }
  Outcome Ask(const Words& arguments) const {
    return RunToEnd(Join({Installed("bin/jvmtap"), "--server", list}, arguments));
  }
  v1::FleetReport Report(const Words& arguments) const {
    const Outcome outcome = Ask(Join(arguments, {"--format", "json"}));
    v1::FleetReport report;
    if (!google::protobuf::util::JsonStringToMessage(outcome.out, &report).ok())
      throw std::runtime_error(outcome.err);
    return report;
  }

  ScratchDirectory scratch;
  const std::string list = scratch.path() + "/servers";
  std::deque<Pod> pods;
};

TEST_F(ManyDaemons, AHundredAnswerWithinTheDeadlineThoughSomeAreDeadAndOneHangs) {
  Words silent;
  int64_t waits = 0;
  int64_t jvms = 0;
  for (int i = 0; i < 100; ++i) {
    Pod& pod = AddPod();
    const bool answers = i % 20 != 0;
    if (!answers) silent.push_back(pod.address);
    if (!LongRun() && i % 10 != 1 && i != 0) continue;
    pod.StartJvm("name=shop");
    Tell(*pod.jvm, absl::StrCat("waits ", 1 + (i % 7), " 1"));
    waits += answers ? 1 + (i % 7) : 0;
    jvms += answers ? 1 : 0;
  }
  Settle();
  int64_t total_ns = 0;
  for (const Pod& pod : pods) {
    if (!pod.jvm || std::ranges::count(silent, pod.address) != 0) continue;
    total_ns += pod.rig.Call<v1::QueryLocksResponse>(OfClass("*Stock")).total().total_ns();
  }
  pods[0].rig.daemon().Signal(SIGSTOP);
  for (const int i : {20, 40, 60, 80}) pods[i].Kill();

  // A second way to one daemon must not count its JVM twice.
  const absl::Time start = absl::Now();
  const v1::FleetReport report = Report({"--server", pods[1].rig.dir() + "/api.sock", "--timeout",
                                         "5s", "locks", "--all", "--class", "Stock"});
  const absl::Duration took = absl::Now() - start;
  RecordProperty("took", absl::FormatDuration(took));
  EXPECT_LT(took, absl::Seconds(9));
  EXPECT_EQ(report.members_size(), jvms);
  EXPECT_EQ(report.locks().total().count(), waits);
  EXPECT_EQ(report.locks().total().total_ns(), total_ns);
  ASSERT_EQ(report.locks().rows_size(), 1);
  EXPECT_EQ(report.locks().rows(0).count(), waits);
  Words listed;
  for (const v1::Unanswered& one : report.unanswered()) {
    listed.push_back(one.server());
    EXPECT_THAT(one.reason(),
                HasSubstr(one.server() == pods[0].address ? "did not answer within" : "refused"));
  }
  EXPECT_THAT(listed, UnorderedElementsAreArray(silent));
}

TEST_F(ManyDaemons, LocksAndPausesAreMergedAndTheOddJvmStandsOut) {
  AddShops();
  for (const Pod& pod : pods) Tell(*pod.jvm, "gc");
  Tell(*pods[1].jvm, "waits 1 2500");
  Tell(*pods[3].jvm, "gc");
  Settle();

  const v1::FleetReport locks = Report({"locks", "--all", "--class", "Stock"});
  EXPECT_EQ(locks.locks().total().count(), 9);
  EXPECT_LT(locks.locks().total().p50_ns(), 500'000'000);
  EXPECT_GT(locks.locks().total().p99_ns(), 2'400'000'000);
  EXPECT_EQ(locks.members(0).server(), pods[1].address);
  EXPECT_TRUE(locks.members(0).outliers().contains("waited_per_second_ns"));
  const Outcome table = Ask({"locks", "--label", "zone=a"});
  EXPECT_THAT(table.out, ContainsRegex("^3 JVMs on 4 servers: threads spent"));
  EXPECT_THAT(table.out, ContainsRegex("Replica.Stock +Replica.restock"));
  EXPECT_THAT(table.out, ContainsRegex("shop-1 [^\n]*waited per second \\(median"));
  EXPECT_THAT(Ask({"locks", "--all", "--class", "Stock", "--format", "folded"}).out,
              ContainsRegex(absl::StrCat("^[^\n]*;Replica.buy:[0-9]+ ",
                                         locks.locks().total().total_ns(), "\n$")));

  const v1::FleetReport gc = Report({"gc", "--all"});
  const auto& groups = gc.pause_groups();
  const auto full = std::ranges::find(groups, "System.gc()", &v1::GcPauseGroup::cause);
  ASSERT_NE(full, groups.end());
  EXPECT_EQ(full->durations().count(), 5);
  EXPECT_THAT(Ask({"gc", "shop", "--all", "--per-jvm", "--format", "csv"}).out,
              ContainsRegex("^name,id,state,pod,server,paused_per_second_ns,"));
}

TEST_F(ManyDaemons, ResidentMemoryAddsUp) {
  AddShops();
  Tell(*pods[2].jvm, "buffer 200");
  Settle();
  v1::FleetReport memory;
  Eventually("the buffer to show", [&] {
    memory = Report({"memory", "--all"});
    // A reading may be from while the buffer was being filled.
    return memory.members(0).figures().at("resident_bytes") >
           std::max<double>(200 << 20, 0.98 * ResidentBytesOf(pods[2].jvm->pid()));
  });
  EXPECT_EQ(memory.members(0).server(), pods[2].address);
  EXPECT_TRUE(memory.members(0).outliers().contains("resident_bytes"));
  double resident = 0;
  for (const Pod& pod : pods) resident += ResidentBytesOf(pod.jvm->pid());
  EXPECT_NEAR(memory.sizes(0).total_bytes(), resident, resident * 0.1);
  EXPECT_EQ(memory.sizes(0).max_jvm_id(), memory.members(0).jvm().id());
}

TEST_F(ManyDaemons, OneFindingInManyJvmsIsToldOnce) {
  AddShops();
  for (const int i : {0, 3}) Tell(*pods[i].jvm, "deadlock");
  Eventually("one finding for both deadlocks", [&] {
    const v1::FleetReport report = Report({"diagnose", "--all"});
    return !report.findings().empty() && report.findings(0).jvm_ids_size() == 2 &&
           report.findings(0).worst().kind() == v1::FINDING_KIND_DEADLOCK;
  });
  EXPECT_THAT(Ask({"diagnose", "--label", "zone=b"}).out,
              ContainsRegex("in 1 of 1\n +worst in shop [0-9a-f]+ \\(shop-3\\)"));
}

TEST_F(ManyDaemons, MakeOneProfileForGoToolPprof) {
  AddShops();
  Settle();
  const auto waits_in = [&](const Words& arguments) {
    const std::string file = scratch.path() + "/profile";
    std::ofstream(file) << Ask(Join(arguments, {"--class", "Stock", "--by", "waiter-stack",
                                                "--format", "pprof"}))
                               .out;
    return OutputOf({"env", "HOME=" + scratch.path(), "go", "tool", "pprof", "-top",
                     "-sample_index=contentions", file});
  };
  EXPECT_THAT(waits_in({"locks", "--all"}), ContainsRegex(" 8 +100% +Replica.buy"));
  EXPECT_THAT(waits_in({"locks", Report({"ps"}).members(0).jvm().id()}),
              ContainsRegex(" 2 +100% +Replica.buy"));
}

TEST_F(ManyDaemons, ACommandForOneJvmFindsItsDaemon) {
  AddShops();
  AddPod().Kill();
  Settle();
  const v1::FleetReport ps = Report({"ps", "--label", "zone!=a"});
  ASSERT_EQ(ps.members_size(), 1);
  const Outcome status = Ask({"status", ps.members(0).jvm().id().substr(0, 8)});
  EXPECT_THAT(status.out, HasSubstr(absl::StrCat("pid ", pods[3].jvm->pid())));
  EXPECT_THAT(status.err, HasSubstr(pods[4].address));
  EXPECT_THAT(Ask({"events", "tail", ps.members(0).jvm().id(), "lock-wait", "--count", "0"}).err,
              HasSubstr("Subscribe is a control call"))
      << "only a daemon says that";
  EXPECT_THAT(Ask({"ps"}).out, ContainsRegex("^4 JVMs on 4 of 5 servers\n"));

  const auto refuses = [&](const Words& arguments, int exit_status, const char* cause) {
    const Outcome outcome = Ask(arguments);
    EXPECT_EQ(outcome.exit_status, exit_status) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  };
  refuses({"locks", "shop"}, 1, "fits JVMs on 4 servers");
  refuses({"gc", "shop", "--against", "old.jvmtap"}, 1, "fits JVMs on 4 servers");
  refuses({"status", "till"}, 1, "no daemon that answered has");
  refuses({"gc"}, 2, "or add --all");
  refuses({"locks", "--all", "--by", "lock"}, 2, "means nothing across JVMs");
  refuses({"gc", "--all", "--detail", "1m"}, 2, "--detail is about one JVM");
  refuses({"ps", "--label", "=a"}, 2, "is not KEY=VALUE");
  refuses({"ps", "--timeout", "soon"}, 2, "is not a duration");
  refuses({"locks", "--label", "zone=c"}, 0, "no JVM is selected");
  for (const int i : {0, 1, 2, 3}) pods[i].Kill();
  refuses({"gc", "--all"}, 1, "no daemon answered");
}

}  // namespace
}  // namespace jvmtap::rig

#include <google/protobuf/util/time_util.h>
#include <sqlite3.h>
#include <sys/resource.h>

#include <csignal>
#include <random>
#include <thread>

#include "jvmtap/v1/memory.pb.h"
#include "test/e2e/history/planted.h"

namespace jvmtap::rig {
namespace {

using Durability = Planted;

// SQLite's own verdict, on a copy, so that the daemon is the one to recover the original.
std::string IntegrityOf(const std::string& data_dir) {
  const ScratchDirectory copy;
  std::filesystem::copy(data_dir, copy.path());
  sqlite3* database = nullptr;
  sqlite3_open((copy.path() + "/history.db").c_str(), &database);
  std::string verdict;
  sqlite3_exec(
      database, "PRAGMA integrity_check",
      [](void* text, int, char** values, char**) {
        *static_cast<std::string*>(text) += values[0];
        return 0;
      },
      &verdict, nullptr);
  sqlite3_close(database);
  return verdict;
}

TEST_F(Durability, KillsUnderLoadLeaveTheDatabaseAndEveryBaseline) {
  const auto java =
      rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "Faults", "hot-lock"}, "name=locks");
  const auto busy = rig.Java(jdk, {"-XX:NativeMemoryTracking=summary", "Faults", "steady-service"},
                             "name=service");
  std::mt19937 random(1);
  std::atomic<int> acknowledged = 0;
  v1::QueryLocksRequest waits;
  waits.set_jvm("locks");
  rig.Settled("locks");
  for (int kills = 0; kills < (LongRun() ? 100 : 5); ++kills) {
    Eventually("both agents", [&] {
      return rig.Cli({"ps"}).out.find("vanished") == std::string::npos &&
             rig.Cli({"memory", "service"}).exit_status == 0;
    });
    const v1::Jvm first_seen = rig.Call<v1::QueryLocksResponse>(waits).jvm();
    // Each baseline is a transaction, so that many kills fall within one.
    std::jthread baselines([&] {
      v1::CreateBaselineRequest request;
      request.set_jvm("service");
      for (int i = 0; i < 8; ++i, ++acknowledged) {
        request.set_label(absl::StrCat(kills, "-", i));
        if (!rig.client().Call<v1::CreateBaselineResponse>(request).ok()) return;
        absl::SleepFor(absl::Milliseconds(100));
      }
    });
    absl::SleepFor(absl::Milliseconds(random() % 2500));
    const v1::Jvm seen = rig.Settled("locks").jvm();
    rig.StopDaemon(SIGKILL);
    baselines.join();
    ASSERT_EQ(IntegrityOf(rig.dir() + "/data"), "ok");

    // What was saved is looked at before the agents can add to it.
    for (const Process* jvm : {java.get(), busy.get()}) jvm->Signal(SIGSTOP);
    rig.StartDaemon();
    v1::ListBaselinesRequest list;
    list.set_jvm("service");
    const auto kept = rig.client().Call<v1::ListBaselinesResponse>(list);
    EXPECT_GE(kept.ok() ? kept->baselines_size() : 0, acknowledged);
    if (const auto saved = rig.client().Call<v1::QueryLocksResponse>(waits); saved.ok()) {
      // A daemon that is killed at once has saved nothing, and had nothing older to lose.
      EXPECT_LT((seen.uptime() - std::max(saved->jvm().uptime(), first_seen.uptime())).seconds(),
                2);
      EXPECT_LE(saved->events().aggregated(), saved->events().observed());
    }
    for (const Process* jvm : {java.get(), busy.get()}) jvm->Signal(SIGCONT);
  }
  EXPECT_GT(acknowledged, 0);
  rig.Settled("locks");
  java->Finish();
  // Each event of this workload is one wait, so none may be counted twice or be missing.
  int64_t ended = 0;
  for (const v1::WaitScope scope :
       {v1::WAIT_SCOPE_UNSPECIFIED, v1::WAIT_SCOPE_OTHER, v1::WAIT_SCOPE_IDLE}) {
    waits.set_scope(scope);
    const v1::LockRow total = rig.Locks({}, waits).total();
    ended += total.count() - total.in_progress();
  }
  const v1::EventAccount events = rig.Settled("locks").events();
  EXPECT_EQ(ended, events.aggregated());
  EXPECT_EQ(events.observed(),
            events.aggregated() + events.in_flight() + events.dropped_in_transit());
  EXPECT_THAT(rig.daemon().err(), Not(HasSubstr("set aside")));
}

TEST_F(Durability, ADiskThatTakesNothingLeavesQueriesWorkingAndLosesNothing) {
  const auto java = rig.Java(jdk, {"Idle"});
  java->Await("ready");
  Tell(*java, "park 100");
  const auto limit_files = [&](rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(rig.daemon().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  };
  const auto parks = [&] {
    return CountUnder(rig.Locks({v1::LOCK_KEY_WAITER_STACK}), "Idle.park");
  };
  limit_files(4096);
  Eventually("the fault", [&] { return !ShortfallOf(rig.Settled(), "history").empty(); });
  Tell(*java, "park 50");
  EXPECT_EQ(parks(), 150);
  EXPECT_THAT(rig.Cli({"status"}).out, HasSubstr("cannot be saved"));

  limit_files(RLIM_INFINITY);
  Eventually("recovery", [&] { return ShortfallOf(rig.Settled(), "history").empty(); });
  rig.StopDaemon(SIGKILL);
  rig.StartDaemon();
  EXPECT_EQ(parks(), 150);
}

}  // namespace
}  // namespace jvmtap::rig

// The time from opening the dashboard's address until every panel is drawn: for a real JVM that
// waited on 20,000 stacks; for a daemon with 500 JVMs, which are stand-ins that speak the agent's
// protocol; and for every view of a busy JVM, with a short history and a long one.
#include <future>
#include <optional>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "test/bench/busy_history.h"
#include "test/bench/measure.h"

namespace jvmtap::rig {
namespace {

constexpr int kJvms = 500;
constexpr int kStacks = 20'000;
constexpr int kStacksPerSecond = 1000;
constexpr int64_t kShortHistorySeconds = 60;

struct View {
  std::string title;
  // The address's fragment.
  std::string keys;
  // A selector that matches only if the view has data.
  std::string shows;
};

const std::vector<View> kViewsOfJvm = {
    {"Overview", "tab=", "[aria-label='Java heap'] canvas"},
    {"Locks", "tab=locks", "[aria-label=Owners] g"},
    {"Memory", "tab=memory", "[aria-label='Resident memory'] canvas"},
    {"GC", "tab=gc", "[aria-label='Single pauses'] tbody"},
    {"Safepoints", "tab=safepoints", "[aria-label='Longest safepoints'] tbody"},
    {"Counters", "tab=counters&charts=jvmtap.locks.wait_ns", "canvas"},
    {"Events", "tab=events", "[role=switch]"}};

int64_t MonotonicNs() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

class StandIn {
 public:
  StandIn(const Rig& rig, int number) : socket_(rig) {
    frame_.set_instance_id(absl::StrFormat("%016d", number));
    for (const char* name : {"heap.used_bytes", "heap.max_bytes"}) {
      wire::v1::Statistic& gauge = *frame_.add_gauges();
      gauge.set_name(name);
      gauge.set_value(int64_t{frame_.gauges_size() == 1 ? number : kJvms} << 20);
    }
    wire::v1::Hello& hello = *frame_.mutable_hello();
    hello.set_protocol_version(wire::v1::LIMIT_PROTOCOL_VERSION);
    hello.set_name(absl::StrCat("service-", number % 40));
    hello.add_labels(absl::StrCat("zone:", number % 3));
    hello.set_pid(number + 1);
    hello.set_start_monotonic_ns(MonotonicNs());
    for (int feature = 1; feature <= wire::v1::Feature_MAX; ++feature)
      hello.add_features(static_cast<wire::v1::Feature>(feature));
  }

  void Report() {
    frame_.set_sequence(frame_.sequence() + 1);
    frame_.set_monotonic_ns(MonotonicNs());
    frame_.set_wall_ns(absl::GetCurrentTimeNanos());
    socket_.Send(frame_);
    frame_.clear_hello();
  }

 private:
  AgentSocket socket_;
  wire::v1::AgentFrame frame_;
};

std::string KeysOfJvm(const Rig& rig, const std::string& jvm) {
  return absl::StrCat("daemon=", rig.dir(), "/api.sock&jvm=", jvm, "&");
}

// A cell for each view. Each run `opens` a new "tab" or "window", which has cached nothing.
Words TimeViews(const Rig& rig, const std::string& opens, int runs,
                const std::vector<View>& views) {
  Process dashboard({Installed("bin/jvmtap"), "--dir", rig.dir(), "dashboard", "--port", "0"});
  Words browser = {"client/dashboard/node.sh",
                   "external/npm/node",
                   "client/dashboard/time_to_use.cjs",
                   dashboard.Await("Open"),
                   opens,
                   std::to_string(runs)};
  for (const View& view : views) browser.insert(browser.end(), {"#" + view.keys, view.shows});
  Process timer(browser);
  Words cells(views.size());
  for (std::string& cell : cells) {
    std::vector<double> ms(runs);
    for (double& time : ms) time = static_cast<double>(timer.AwaitNumber("ms"));
    cell = MedianAndRange(ms, 0, " ms");
  }
  timer.Finish();
  return cells;
}

void TimeLargeView(const Rig& rig, const View& view) {
  PrintCells({view.title, TimeViews(rig, "tab", 5, {view}).at(0),
              TimeViews(rig, "window", 5, {view}).at(0)});
}

void TimeFleet() {
  const Rig rig;
  std::vector<StandIn> jvms;
  jvms.reserve(kJvms);
  for (int i = 0; i < kJvms; ++i) jvms.emplace_back(rig, i);
  const std::jthread reporter([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); absl::SleepFor(absl::Seconds(1)))
      std::ranges::for_each(jvms, &StandIn::Report);
  });
  Eventually("all JVMs", [&] {
    return rig.Call<v1::ListJvmsResponse>(v1::ListJvmsRequest()).jvms_size() == kJvms;
  });
  TimeLargeView(rig, {absl::StrCat("A fleet of ", kJvms, " JVMs"), "", "[aria-label=JVMs] .more"});
}

// `meanwhile` has the machine while the JVM makes its stacks.
void TimeFlameGraph(const std::function<void()>& meanwhile) {
  const Rig rig;
  const auto jvm = rig.Java(Jdks().back(), {"ManyStacks"});
  jvm->Await("ready");
  std::future<void> other = std::async(std::launch::async, meanwhile);
  // Paced, because the daemon folds the smallest stacks of a second that has too many.
  for (int made = 0; made < kStacks; made += kStacksPerSecond) {
    jvm->Say(std::to_string(kStacksPerSecond));
    jvm->Await("ready");
    absl::SleepFor(absl::Seconds(1));
  }
  const v1::QueryLocksResponse stacks = rig.Locks({v1::LOCK_KEY_WAITER_STACK});
  other.get();
  // Fixed, since a range that grew would come to be answered from coarser buckets with fewer
  // stacks.
  const auto text = [](const google::protobuf::Timestamp& time) {
    return absl::FormatTime("%FT%TZ", absl::FromUnixSeconds(time.seconds()), absl::UTCTimeZone());
  };
  TimeLargeView(rig, {absl::StrCat("A flame graph of ", stacks.row_count(), " stacks"),
                      absl::StrCat(KeysOfJvm(rig, stacks.jvm().id()),
                                   "tab=locks&from=", text(stacks.range().since()),
                                   "&to=", text(stacks.range().until())),
                      "[aria-label=Waiters] g"});
}

// The fleet, and then each of kViewsOfJvm.
Words TimeEveryView(BusyHistory& history) {
  const Rig rig({"--data-dir", history.dir()});
  const std::jthread jvm = history.Resume(rig);
  rig.Settled();
  std::vector<View> views = {{"", "last=6h", "[aria-label=JVMs] tbody"}};
  for (View view : kViewsOfJvm) {
    view.keys.insert(0, KeysOfJvm(rig, BusyHistory::kName) + "last=6h&");
    views.push_back(std::move(view));
  }
  return TimeViews(rig, "tab", 3, views);
}

void Run() {
  Tape tape;
  std::optional<BusyHistory> long_history;
  PrintHeadings({"View: median (range) of 5", "In a new tab", "In a new window"});
  TimeFlameGraph([&] {
    tape = RecordBusyAgent(Jdks().back());
    long_history.emplace(tape, 100 * kShortHistorySeconds);
  });
  TimeFleet();

  const Words on_long = TimeEveryView(long_history.value());
  BusyHistory short_history(tape, kShortHistorySeconds);
  const Words on_short = TimeEveryView(short_history);
  PrintHeadings({"View, in a new tab: median (range) of 3", "A minute of history", "100 minutes"});
  for (size_t i = 0; i < on_long.size(); ++i)
    PrintCells({i == 0 ? "Fleet" : kViewsOfJvm[i - 1].title, on_short.at(i), on_long[i]});
}

}  // namespace
}  // namespace jvmtap::rig

int main() { return jvmtap::rig::RunBenchmark(jvmtap::rig::Run); }

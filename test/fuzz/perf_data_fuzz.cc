// A JVM's perf data, which any process of the same user can write. What is read lies in the region,
// and no value upsets a query.
#include "daemon/counters/perf_data.h"
#include "test/fuzz/examined_daemon.h"

namespace jvmtap::fuzz {
namespace {

Inputs PerfDataSeeds(const Session& session) {
  Inputs seeds;
  for (const wire::v1::AgentFrame& frame : session) {
    if (!frame.perf_data().empty()) seeds = {frame.perf_data()};
  }
  return seeds;
}

void RunPerfData(const std::string& region) {
  const auto counters = daemon::ParsePerfData(region, region.size());
  if (!counters.ok()) return Require(absl::StrContains(counters.status().message(), "perf data"));
  size_t bytes = 0;
  for (const daemon::PerfCounter& counter : *counters) {
    if (counter.name.starts_with("sun.perfdata.")) continue;
    const auto* text = std::get_if<std::string>(&counter.value);
    bytes += counter.name.size() + (text != nullptr ? text->size() : sizeof(int64_t));
    Require(v1::CounterUnit_IsValid(counter.unit) && v1::Variability_IsValid(counter.variability));
    Require(absl::StrContains(region, counter.name) &&
            (text == nullptr || absl::StrContains(region, *text)));
  }
  // No byte is read twice, so a small region cannot take much memory.
  Require(bytes <= region.size());
  if (!OneIn(4, region)) return;

  // As the change both from and to a sound reading.
  static const std::string sound = daemon::ScriptedSecond(1).perf_data();
  ExaminedDaemon daemon;
  daemon.Greet();
  for (const auto& [before, after] :
       {std::pair(region, sound), std::pair(sound, region), std::pair(region, region)}) {
    wire::v1::AgentFrame frame;
    frame.set_perf_data(after);
    wire::v1::GcSnapshots& pause = *frame.add_gc_snapshots();
    pause.set_start_ns(daemon::kStartNs + daemon.now_ns);
    pause.set_end_ns(pause.start_ns() + daemon::kMs);
    pause.set_before(before);
    pause.set_after(after);
    daemon.ReceiveSecond(frame);
  }
  daemon.Examine();
  daemon.Save();
}

const bool kPerfData = AddTarget("perf_data", {RunPerfData, PerfDataSeeds});

}  // namespace
}  // namespace jvmtap::fuzz

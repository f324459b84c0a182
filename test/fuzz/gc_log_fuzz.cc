// The log of collections and safepoints. It gives no more pauses than it has lines, and the same
// answers wherever frames cut it.
#include <re2/re2.h>

#include "test/fuzz/examined_daemon.h"

namespace jvmtap::fuzz {
namespace {

std::string AnswersTo(const std::string& log, size_t cut, ExaminedDaemon& daemon) {
  daemon.Greet();
  daemon.now_ns = 60 * daemon::kSecondNs;
  wire::v1::AgentFrame frame;
  for (const std::string& part : {log.substr(0, cut), log.substr(cut)}) {
    frame.set_log(part);
    daemon.ReceiveSecond(frame);
    daemon.now_ns -= daemon::kSecondNs;
  }
  v1::GetGcRequest request;
  request.set_page_size(100);
  auto gc = daemon.Ask<v1::GetGcResponse>(request);
  auto safepoints = daemon.Ask<v1::GetSafepointsResponse>(v1::GetSafepointsRequest());
  Require(gc.total().count() + gc.unknown_log_lines() <= std::ranges::count(log, '\n'));
  gc.clear_jvm();
  safepoints.clear_jvm();
  return gc.SerializeAsString() + safepoints.SerializeAsString();
}

void RunGcLog(const std::string& log) {
  ExaminedDaemon whole;
  const std::string answers = AnswersTo(log, 0, whole);
  if (!OneIn(4, log)) return;
  ExaminedDaemon cut;
  Require(AnswersTo(log, log.size() / 3, cut) == answers);
  whole.Examine();
  whole.Save();
}

// Parts of some lines each, with their times moved to the scripted session's.
Inputs GcLogSeeds(const Session& session) {
  constexpr size_t kBytes = 6000;
  static const RE2 kLine(R"(\[(\d+)(ns.*\n))", RE2::Latin1);
  std::string log;
  for (const wire::v1::AgentFrame& frame : session) log += frame.log();
  const auto start_ns = static_cast<int64_t>(session[0].hello().start_monotonic_ns());
  Inputs seeds(1);
  re2::StringPiece rest(log);
  std::string line;
  for (int64_t time_ns = 0;
       RE2::FindAndConsume(&rest, kLine, &time_ns, &line) && seeds.size() <= 8;) {
    if (seeds.back().size() > kBytes) seeds.emplace_back();
    absl::StrAppend(&seeds.back(), "[", time_ns - start_ns + daemon::kStartNs, line);
  }
  return seeds;
}

const bool kGcLog = AddTarget("gc_log", {RunGcLog, GcLogSeeds});

}  // namespace
}  // namespace jvmtap::fuzz

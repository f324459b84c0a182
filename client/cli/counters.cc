#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/command.h"
#include "client/render/text.h"
#include "jvmtap/v1/counters.pb.h"

namespace jvmtap::cli {
namespace {

using render::Unit;

// `amount` is in nanoseconds if the counter is a time.
std::string WithUnit(const v1::Counter& counter, int64_t amount) {
  if (counter.has_ns()) return render::Duration(amount);
  return counter.unit() == v1::COUNTER_UNIT_BYTES ? render::Bytes(amount) : absl::StrCat(amount);
}

render::Cell Amount(const v1::Counter& counter, int64_t amount, bool for_people) {
  return for_people ? render::Cell(WithUnit(counter, amount)) : amount;
}

render::Report AsJcmd(const v1::GetCountersResponse& reply, bool with_own) {
  render::Report report;
  report.show_table = false;
  report.table.columns = {{"name"}, {"value"}};
  for (const v1::Counter& counter : reply.counters()) {
    if (!with_own && counter.name().starts_with("jvmtap.")) continue;
    const std::string value = counter.has_text() ? absl::StrCat("\"", counter.text(), "\"")
                                                 : absl::StrCat(counter.number());
    absl::StrAppend(&report.text, render::Printable(absl::StrCat(counter.name(), "=", value)),
                    "\n");
    report.table.rows.push_back(
        {counter.name(), counter.has_text() ? render::Cell(counter.text()) : counter.number()});
  }
  return report;
}

render::Report InFull(const v1::GetCountersResponse& reply, bool for_people) {
  render::Report report;
  report.text =
      absl::StrCat(Title(reply.jvm()), ": changes are over ", render::Span(reply.range()), "\n\n");
  report.table.columns = {
      {"name"}, {"unit"}, {"variability"}, {"change", Unit::kNumber}, {"per_second", Unit::kNumber},
      {"value"}};
  for (const v1::Counter& counter : reply.counters()) {
    const std::string unit = absl::AsciiStrToLower(
        absl::StripPrefix(v1::CounterUnit_Name(counter.unit()), "COUNTER_UNIT_"));
    const bool is_small = !counter.has_ns() && counter.unit() != v1::COUNTER_UNIT_BYTES &&
                          std::abs(counter.per_second()) < 100;
    report.table.rows.push_back(
        {counter.name(), counter.has_ns() ? (for_people ? "time" : "nanoseconds") : unit,
         absl::AsciiStrToLower(
             absl::StripPrefix(v1::Variability_Name(counter.variability()), "VARIABILITY_")),
         counter.has_change() ? Amount(counter, counter.change(), for_people) : "",
         !counter.has_per_second() ? render::Cell("")
         : is_small                ? render::Cell(counter.per_second())
                    : Amount(counter, std::llround(counter.per_second()), for_people),
         counter.has_text()
             ? counter.text()
             : Amount(counter, counter.has_ns() ? counter.ns() : counter.number(), for_people)});
  }
  return report;
}

render::Report ClassLoading(const v1::GetCountersResponse& reply, bool for_people) {
  // The times of the phases leave out the loading that each of them causes in turn.
  const std::pair<const char*, std::vector<const char*>> rows[] = {
      {"classes loaded", {"java.cls.loadedClasses", "java.cls.sharedLoadedClasses"}},
      {"classes unloaded", {"java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses"}},
      {"bytes loaded", {"sun.cls.loadedBytes", "sun.cls.sharedLoadedBytes"}},
      {"bytes unloaded", {"sun.cls.unloadedBytes", "sun.cls.sharedUnloadedBytes"}},
      {"time in all", {"sun.cls.time"}},
      {"time to load, boot loader", {"sun.cls.sysClassLoadTime", "sun.cls.sharedClassLoadTime"}},
      {"time to load, other loaders",
       {"sun.cls.appClassLoadTime.self", "sun.cls.defineAppClassTime.self"}},
      {"time to parse", {"sun.cls.parseClassTime.self"}},
      {"time to verify", {"sun.cls.classVerifyTime.self"}},
      {"time to link", {"sun.cls.classLinkedTime.self"}},
      {"time to initialise", {"sun.cls.classInitTime.self"}}};
  render::Report report;
  report.text =
      absl::StrCat(Title(reply.jvm()), ": class loading in ", render::Span(reply.range()), "\n\n");
  report.table.columns = {{"what"}, {"in_range", Unit::kNumber}, {"since_start", Unit::kNumber}};
  for (const auto& [what, names] : rows) {
    const v1::Counter* found = nullptr;
    int64_t change = 0;
    int64_t total = 0;
    for (const v1::Counter& counter : reply.counters()) {
      if (std::ranges::count(names, counter.name()) == 0) continue;
      found = &counter;
      change += counter.change();
      total += counter.has_ns() ? counter.ns() : counter.number();
    }
    if (found != nullptr) {
      report.table.rows.push_back(
          {what, Amount(*found, change, for_people), Amount(*found, total, for_people)});
    } else {
      report.notes.push_back(absl::StrCat("this JDK does not count the ", what, " separately"));
    }
  }
  return report;
}

// Makes the changes those since `before`, so that successive answers neither overlap nor leave
// gaps.
void ChangeSince(const v1::GetCountersResponse& before, v1::GetCountersResponse& now) {
  *now.mutable_range()->mutable_since() = before.range().until();
  const auto seconds = static_cast<double>(render::LengthNs(now.range())) / 1e9;
  for (v1::Counter& counter : *now.mutable_counters()) {
    const auto earlier = std::ranges::find(before.counters(), counter.name(), &v1::Counter::name);
    counter.clear_change();
    counter.clear_per_second();
    if (earlier == before.counters().end() || counter.has_text() ||
        counter.variability() == v1::VARIABILITY_CONSTANT)
      continue;
    counter.set_change(counter.has_ns() ? counter.ns() - earlier->ns()
                                        : counter.number() - earlier->number());
    if (seconds > 0) counter.set_per_second(static_cast<double>(counter.change()) / seconds);
  }
}

absl::Status RunCounters(const Invocation& invocation) {
  const bool classes = invocation.Has("--classes");
  const bool in_full = invocation.Has("--long") || invocation.Has("--since");
  const bool for_people = invocation.format == render::Format::kTable;
  v1::GetCountersRequest request;
  request.set_jvm(invocation.Value("JVM"));
  *request.mutable_range() = invocation.Range("--since", "--until");
  for (const std::string& glob : invocation.Values("--match")) request.add_globs(glob);
  if (classes) request.add_globs("*.cls.*");
  std::optional<v1::GetCountersResponse> before;
  return invocation.Repeat([&] {
    auto reply = invocation.Call<v1::GetCountersResponse>(request);
    if (!reply.ok()) return reply.status();
    if (before) ChangeSince(*before, *reply);
    render::Report report = classes   ? ClassLoading(*reply, for_people)
                            : in_full ? InFull(*reply, for_people)
                                      : AsJcmd(*reply, !request.globs().empty());
    if (reply->counters().empty()) report.notes.emplace_back("no counter matches");
    if (in_full && !classes)
      std::ranges::move(MissingNotes(reply->missing()), std::back_inserter(report.notes));
    invocation.Print(report, *reply, &reply->jvm());
    request.set_jvm(reply->jvm().id());
    before = *reply;
    return absl::OkStatus();
  });
}

}  // namespace

Command CountersCommand() {
  return {
      "counters",
      "Print HotSpot's performance counters as jcmd PerfCounter.print does, or with units and "
      "rates",
      {{"--match", "GLOB",
        "Only counters whose name matches; may be repeated. jvmtap's own are 'jvmtap.*'", true},
       {"--long", "", "With units, times, changes and rates, and jvmtap's own counters"},
       {"--classes", "", "A summary of class loading"},
       SinceOption(),
       UntilOption(),
       {"--every", "DURATION", "Print again at this interval"},
       JvmArgument()},
      "  jvmtap counters shop\n"
      "  jvmtap counters shop --since 5m --match 'sun.gc.collector.*' --match 'jvmtap.cgroup.*'\n"
      "  jvmtap counters shop --long --every 2s --match 'sun.rt.safepoint*'\n"
      "  jvmtap counters shop --classes\n",
      RunCounters};
}

}  // namespace jvmtap::cli

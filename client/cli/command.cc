#include "client/cli/command.h"

#include <google/protobuf/util/time_util.h>

#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "client/cli/lock_flame.h"
#include "client/fleet/servers.h"
#include "client/render/text.h"

namespace jvmtap::cli {
namespace {

using google::protobuf::util::TimeUtil;

absl::Time ParseTime(const std::string& option, const std::string& text, absl::Time earliest) {
  absl::Duration ago;
  double days = 0;
  if (text.ends_with('d') && absl::SimpleAtod(absl::StripSuffix(text, "d"), &days) && days >= 0) {
    return absl::Now() - absl::Hours(24) * days;
  }
  if (absl::ParseDuration(text, &ago) && ago >= absl::ZeroDuration()) return absl::Now() - ago;
  const absl::TimeZone zone = render::ZoneAt(absl::Now());
  for (const char* format : {absl::RFC3339_full, "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M",
                             "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M"}) {
    // The offset may have been another then.
    absl::Time time;
    if (absl::ParseTime(format, text, zone, &time, nullptr) &&
        absl::ParseTime(format, text, render::ZoneAt(time), &time, nullptr))
      return time;
  }
  // A time of day means the last one, but one that is soon to come may end a range.
  for (const char* format : {"%H:%M", "%H:%M:%S"}) {
    absl::Time clock;
    if (!absl::ParseTime(format, text, &clock, nullptr)) continue;
    const absl::CivilDay today = absl::ToCivilDay(absl::Now(), zone);
    const auto on = [&](absl::CivilDay day) {
      const absl::CivilSecond civil = absl::CivilSecond(day) + absl::ToUnixSeconds(clock);
      return absl::FromCivil(civil, render::ZoneAt(absl::FromCivil(civil, zone)));
    };
    const absl::CivilDay last = on(today) <= absl::Now() ? today : today - 1;
    const bool is_next = on(last) < earliest && on(last + 1) < absl::Now() + absl::Hours(12);
    return on(is_next ? last + 1 : last);
  }
  throw UsageError(absl::StrCat(
      option, ": '", text,
      "' is neither a duration such as 5m nor a time such as 03:12 or 2027-01-02T03:12"));
}

}  // namespace

uint32_t Invocation::Number(const std::string& option, uint32_t otherwise) const {
  if (Has(option) && !absl::SimpleAtoi(Value(option), &otherwise)) {
    throw UsageError(absl::StrCat(option, ": '", Value(option), "' is not a whole number"));
  }
  return otherwise;
}

v1::TimeRange Invocation::Range(const std::string& since, const std::string& until) const {
  absl::Time last = absl::InfinitePast();
  const auto parse = [&](const std::string& option) {
    last = ParseTime(option, Value(option), last);
    return TimeUtil::NanosecondsToTimestamp(absl::ToUnixNanos(last));
  };
  v1::TimeRange range;
  if (Has(since)) *range.mutable_since() = parse(since);
  if (Has(until)) *range.mutable_until() = parse(until);
  return range;
}

absl::Status Invocation::Repeat(const std::function<absl::Status()>& answer) const {
  absl::Duration interval;
  if (Has("--every") &&
      (!absl::ParseDuration(Value("--every"), &interval) || interval < absl::Milliseconds(100))) {
    throw UsageError(
        absl::StrCat("--every: '", Value("--every"), "' is not a duration of 100ms or more"));
  }
  for (absl::Status status = answer();; status = answer()) {
    if (!status.ok() || !Has("--every") || std::ferror(stdout) != 0) return status;
    absl::SleepFor(interval);
  }
}

void Invocation::Print(render::Report report, const google::protobuf::Message& reply,
                       const v1::Jvm* jvm) const {
  const auto duration = [](const google::protobuf::Duration& time) {
    return render::Duration(TimeUtil::DurationToNanoseconds(time));
  };
  // To be compared with a bundle, a running JVM has just been made into one itself.
  const bool is_fresh_copy = jvm != nullptr && jvm->state() == v1::JVM_STATE_RECORDED &&
                             options.contains("--against") && jvm->data_age().seconds() < 5;
  if (jvm != nullptr && jvm->state() == v1::JVM_STATE_PAUSED) {
    report.notes.push_back(absl::StrCat(jvm->name(),
                                        " IS IN A PAUSE NOW, which has lasted at least ",
                                        duration(jvm->paused_for())));
  } else if (jvm != nullptr && jvm->state() != v1::JVM_STATE_RUNNING && !is_fresh_copy) {
    report.notes.push_back(absl::StrCat(jvm->name(), HasEnded(*jvm) ? " has " : " is ",
                                        StateName(*jvm), "; its last data is ",
                                        duration(jvm->data_age()), " old"));
  }
  if (take_report) {
    take_report(report);
    return;
  }
  render::Output output = render::Render(report, reply, format);
  if (html) output.out = FlamePage(report);
  std::fwrite(output.out.data(), 1, output.out.size(), stdout);
  std::fflush(stdout);
  std::fwrite(output.err.data(), 1, output.err.size(), stderr);
}

void Invocation::PrintNotes(const std::vector<std::string>& notes) {
  const render::Report report{"", {}, false, notes};
  std::fputs(render::Render(report, v1::Jvm(), render::Format::kTable).err.c_str(), stderr);
}

absl::StatusOr<std::vector<Server>> Invocation::FindServers() const {
  // The other half is for the daemons.
  auto found = fleet::FindServers(server_values, credentials, timeout / 2);
  if (found.ok()) {
    for (Server& one : *found) one.timeout = timeout;
  }
  return found;
}

Option JvmArgument() {
  return {"JVM", "", "A name, pid or id prefix; optional where there is only one"};
}

Option SinceOption() {
  return {"--since", "TIME", "From a duration ago (5m) or a time (03:12, 2027-01-02T03:12)"};
}

Option UntilOption() { return {"--until", "TIME", "Up to a duration ago or a time"}; }

Option LabelOption() {
  return {"--label", "SELECTOR",
          "The JVMs of all servers with these labels, as in app=shop,zone!=a; may be repeated",
          true};
}

std::string StallsText(const v1::Durations& stalls) {
  return absl::StrCat("ALLOCATION STALLS: ", render::Count(stalls.count()), " (threads waited ",
                      render::Duration(stalls.total_ns()), " for memory, at most ",
                      render::Duration(stalls.max_ns()), " at a time)");
}

std::string OutsideLifeNote(const v1::Jvm& jvm) {
  const std::string note = "that range of time lies outside what was recorded";
  return jvm.has_start_time() ? absl::StrCat(note, ": by its own clock the JVM ran from ",
                                             render::Time(jvm.start_time()), " to ",
                                             render::Time(jvm.start_time() + jvm.uptime()))
                              : note;
}

std::string GapNote(int64_t gaps) {
  return absl::StrCat("the record of pauses has ", gaps, gaps == 1 ? " gap" : " gaps",
                      ", from when no daemon took it or logging was disabled");
}

std::string Title(const v1::Jvm& jvm) {
  // The sum of many JVMs has only a name.
  if (jvm.id().empty()) return jvm.name();
  return absl::StrCat(render::Printable(jvm.name()), " (pid ", jvm.pid(), ")");
}

std::string StateName(const v1::Jvm& jvm) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::JvmState_Name(jvm.state()), "JVM_STATE_"));
}

std::vector<std::string> LossNotes(const v1::EventAccount& events) {
  std::vector<std::string> notes;
  const auto add = [&](int64_t count, const char* why) {
    if (count == 0) return;
    notes.push_back(absl::StrCat(render::Count(count), " of ", render::Count(events.observed()),
                                 " events since the JVM started are missing: ", why));
  };
  add(events.dropped_no_buffer(), "the agent's buffers were full, as when no daemon is running");
  add(events.dropped_no_slot(), "too many threads were waiting at once");
  add(events.dropped_in_transit(), "they went to an earlier daemon or with a broken connection");
  return notes;
}

std::vector<std::string> MissingNotes(
    const google::protobuf::RepeatedPtrField<v1::Feature>& missing) {
  std::vector<std::string> notes;
  for (const v1::Feature& feature : missing) {
    notes.push_back(absl::StrCat("no ", absl::StrReplaceAll(feature.name(), {{"_", " "}}), ": ",
                                 feature.unavailable()));
  }
  return notes;
}

}  // namespace jvmtap::cli

#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/command.h"
#include "client/cli/events_stream.h"
#include "client/render/text.h"
#include "proto/event_kinds.h"

namespace jvmtap::cli {
namespace {

struct JvmAndKinds {
  std::string jvm;
  std::vector<std::string> kinds;
};

// The JVM may be left out, so the first word is one only if it is no kind and others follow.
JvmAndKinds ReadKinds(const Invocation& invocation) {
  JvmAndKinds read;
  const std::vector<std::string>& words = invocation.Values("KIND");
  for (const std::string& word : words) {
    const std::vector<std::string> names = absl::StrSplit(word, ',');
    if (&word == &words.front() && words.size() > 1 && !KindNamed(names.front())) {
      read.jvm = word;
      continue;
    }
    for (const std::string& name : names) {
      if (!KindNamed(name))
        throw UsageError(
            absl::StrCat("'", name, "' is no kind of event: there are ", NamesOf(kAllKinds)));
      read.kinds.push_back(name);
    }
  }
  if (read.kinds.empty()) throw UsageError("name a kind of event: " + NamesOf(kAllKinds));
  return read;
}

std::string TimeLeft(const google::protobuf::Duration& left) {
  return render::Duration(google::protobuf::util::TimeUtil::DurationToNanoseconds(left)) + " left";
}

std::string KindState(const v1::EventKind& kind) {
  if (!kind.unavailable().empty()) return "unavailable";
  if (kind.enabled()) return "on";
  if (kind.subscriptions().empty()) return "off";
  return absl::StrCat("on in ", kind.enabled_threads(),
                      kind.enabled_threads() == 1 ? " thread" : " threads");
}

std::string WhoSet(const v1::EventKind& kind) {
  std::vector<std::string> who;
  if (kind.default_on() || kind.default_set_by() != "built in") {
    who.push_back(absl::StrCat(
        kind.default_on() ? "" : "off by ", kind.default_set_by(),
        kind.has_default_time_left() ? " (" + TimeLeft(kind.default_time_left()) + ")" : ""));
  }
  for (const v1::Subscription& subscription : kind.subscriptions()) {
    who.push_back(absl::StrCat(
        subscription.caller(), " (",
        subscription.target().empty() ? "" : subscription.target() + ", ",
        subscription.threads().empty() ? "" : "threads " + subscription.threads() + ", ",
        TimeLeft(subscription.time_left()), ")"));
  }
  if (kind.enabled() && !kind.default_on() && kind.subscriptions().empty())
    who.emplace_back("its own command");
  return absl::StrJoin(who, "; ");
}

// Of the kinds in `only`, or of all.
render::Report KindReport(const v1::ListEventKindsResponse& list,
                          const std::vector<std::string>& only) {
  render::Report report;
  report.text = Title(list.jvm()) + "\n\n";
  report.table.columns = {{"kind"}, {"state"}, {"scope"}, {"cost"}, {"set_by"}};
  std::map<std::string, std::vector<std::string>> lacking;
  for (const v1::EventKind& kind : list.kinds()) {
    if (!only.empty() && std::ranges::count(only, kind.name()) == 0) continue;
    report.table.rows.push_back({kind.name(), KindState(kind), kind.per_thread() ? "thread" : "JVM",
                                 kind.cost(), WhoSet(kind)});
    if (!kind.unavailable().empty()) lacking[kind.unavailable()].push_back(kind.name());
  }
  for (const auto& [why, names] : lacking)
    report.notes.push_back(absl::StrCat("no ", absl::StrJoin(names, ", "), ": ", why));
  return report;
}

absl::Status ListEvents(const Invocation& invocation) {
  v1::ListEventKindsRequest request;
  request.set_jvm(invocation.Value("JVM"));
  const auto reply = invocation.Call<v1::ListEventKindsResponse>(request);
  if (reply.ok()) invocation.Print(KindReport(*reply, {}), *reply, &reply->jvm());
  return reply.status();
}

using KindList =
    google::protobuf::RepeatedPtrField<std::string>* (v1::SetEventDefaultsRequest::*)();

Command DefaultsCommand(const std::string& name, const std::string& summary, KindList list,
                        std::vector<Option> options, const std::string& examples) {
  options.push_back({"KIND", "", "One or more kinds, after the JVM if there are several", true});
  return {name, summary, options, examples, [list](const Invocation& invocation) {
            const JvmAndKinds read = ReadKinds(invocation);
            v1::SetEventDefaultsRequest request;
            request.set_jvm(read.jvm);
            (request.*list)()->Assign(read.kinds.begin(), read.kinds.end());
            if (invocation.options.contains("--for") && invocation.Has("--for"))
              *request.mutable_duration() = DurationOf(invocation, "--for");
            request.set_caller(CallerName());
            const auto reply = invocation.Call<v1::SetEventDefaultsResponse>(request);
            if (reply.ok())
              invocation.Print(KindReport(reply->list(), read.kinds), *reply, &reply->list().jvm());
            return reply.status();
          }};
}

absl::Status TailEvents(const Invocation& invocation) {
  const JvmAndKinds read = ReadKinds(invocation);
  v1::SubscribeRequest request;
  request.set_jvm(read.jvm);
  request.mutable_kinds()->Assign(read.kinds.begin(), read.kinds.end());
  if (invocation.Has("--threshold"))
    *request.mutable_threshold() = DurationOf(invocation, "--threshold");
  request.set_recent(invocation.Has("--recent"));
  return StreamEvents(invocation, request);
}

}  // namespace

Command EventsCommand() {
  using Request = v1::SetEventDefaultsRequest;
  return {
      "events",
      "See and change what the agent records, and follow single events",
      {JvmArgument()},
      "  jvmtap events list shop\n  jvmtap events tail shop monitor-wait --threshold 10ms\n",
      ListEvents,
      {{"list",
        "List the kinds, their cost, and who turned them on",
        {JvmArgument()},
        "  jvmtap events list shop\n",
        ListEvents},
       DefaultsCommand("enable", "Turn kinds on for the whole JVM", &Request::mutable_enable,
                       {{"--for", "DURATION", "For how long, up to 24h; otherwise an hour"}},
                       "  jvmtap events enable shop class-load class-unload --for 8h\n"),
       DefaultsCommand(
           "disable", "Turn kinds off, except for those who subscribe to them",
           &Request::mutable_disable,
           {{"--for", "DURATION", "For how long; otherwise until reset, or the daemon stops"}},
           "  jvmtap events disable shop lock-owner\n"),
       DefaultsCommand("reset", "Undo enable and disable", &Request::mutable_reset, {},
                       "  jvmtap events reset shop lock-owner\n"),
       {"tail", "Keep kinds on and print their events as they come",
        StreamOptions({{"KIND", "", "One or more kinds, after the JVM if there are several", true},
                       {"--threshold", "DURATION", "Only waits and pauses that last this long"},
                       {"--recent", "", "Begin with the last events of kinds that are enabled"}},
                      "an hour"),
        "  jvmtap events tail shop lock-wait --threads 'http-*' --threshold 5ms --stacks\n"
        "  jvmtap events tail shop thread-start,thread-end --for 1m --format csv\n",
        TailEvents}}};
}

}  // namespace jvmtap::cli

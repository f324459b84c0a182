#include <unistd.h>

#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/bundles.h"
#include "client/cli/command.h"
#include "client/cli/lock_comparison.h"
#include "client/cli/lock_flame.h"
#include "client/cli/lock_keys.h"
#include "client/cli/lock_overview.h"
#include "client/pages/lock_pages.h"
#include "client/render/text.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::cli {
namespace {

using render::Format;
using render::LengthNs;
using render::Unit;

// Text without a wildcard may match anywhere.
std::string Pattern(const std::string& text) {
  return text.empty() || text.find_first_of("*?") != std::string::npos
             ? text
             : absl::StrCat("*", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"[", "\\["}}), "*");
}

v1::LockFilter Filter(const Invocation& invocation) {
  v1::LockFilter filter;
  filter.set_lock_class(Pattern(invocation.Value("--class")));
  filter.set_waiter_thread(Pattern(invocation.Value("--thread")));
  filter.set_waiter_frame(Pattern(invocation.Value("--frame")));
  filter.set_owner_thread(Pattern(invocation.Value("--owner-thread")));
  filter.set_owner_frame(Pattern(invocation.Value("--owner-frame")));
  filter.set_pinned(invocation.Has("--pinned"));
  for (const std::string& lock : invocation.Values("--lock")) {
    uint32_t id = 0;
    if (!absl::SimpleHexAtoi(lock.substr(lock.rfind('@') + 1), &id)) {
      throw UsageError(absl::StrCat("--lock: '", lock,
                                    "' is not an id such as 1b6d3586; for a class, use --class"));
    }
    filter.add_lock_ids(id);
  }
  return filter;
}

v1::WaitScope Scope(const Invocation& invocation) {
  if (invocation.Has("--reentry") && (invocation.Has("--waits") || invocation.Has("--idle"))) {
    throw UsageError("--reentry is about locks, so it does not go with --waits or --idle");
  }
  if (invocation.Has("--reentry")) return v1::WAIT_SCOPE_REENTRY;
  if (invocation.Has("--idle")) return v1::WAIT_SCOPE_IDLE;
  return invocation.Has("--waits") ? v1::WAIT_SCOPE_OTHER : v1::WAIT_SCOPE_UNSPECIFIED;
}

std::string DefaultKeys(v1::WaitScope scope, Format format) {
  if (scope == v1::WAIT_SCOPE_REENTRY ||
      (scope == v1::WAIT_SCOPE_UNSPECIFIED && format == Format::kPprof))
    return "lock-class,owner-stack";
  if (format == Format::kFolded) return "waiter-stack";
  return scope == v1::WAIT_SCOPE_UNSPECIFIED ? "lock-class" : "lock-class,waiter-stack";
}

std::string Heading(const v1::QueryLocksRequest& request, const v1::QueryLocksResponse& reply) {
  if (!reply.has_range()) return Title(reply.jvm()) + ": no data\n";
  const std::map<v1::WaitScope, const char*> what = {
      {v1::WAIT_SCOPE_UNSPECIFIED, "waiting for locks"},
      {v1::WAIT_SCOPE_REENTRY, "getting locks back after a wait"},
      {v1::WAIT_SCOPE_OTHER, "in long waits for anything but locks"},
      {v1::WAIT_SCOPE_IDLE, "waiting for work"}};
  return absl::StrCat(
      Title(reply.jvm()), ": threads spent ", render::Duration(reply.total().total_ns()), " ",
      what.at(request.scope()), " in ", render::Span(reply.range()),
      request.filter().ByteSizeLong() != 0 ? ", counting only the waits that match" : "",
      reply.has_compared_range()
          ? ",\ncompared per second with " + render::Span(reply.compared_range())
          : "",
      "\n");
}

std::vector<std::string> Notes(const v1::QueryLocksRequest& request,
                               const v1::QueryLocksResponse& reply) {
  std::vector<std::string> notes = LossNotes(reply.events());
  if (!reply.has_range()) notes.push_back(OutsideLifeNote(reply.jvm()));
  for (std::string& note : MissingNotes(reply.missing())) notes.push_back(std::move(note));
  const auto add = [&](int64_t ns, const char* text) {
    if (ns != 0) notes.push_back(render::Duration(ns) + text);
  };
  add(reply.undecided_ns(),
      " of small waits are left out, because what the filter asks about was not kept");
  if (!request.filter().pinned())
    add(reply.pinned_ns(), " of this kept the carriers of virtual threads: see --pinned");
  if (request.scope() == v1::WAIT_SCOPE_UNSPECIFIED)
    add(reply.set_aside_ns(),
        " more (sampled) went on getting locks back after wait or await, or on waits from before "
        "an attach: see --reentry");
  if (request.scope() == v1::WAIT_SCOPE_OTHER)
    add(reply.set_aside_ns(), " that idle workers waited for work is left out: see --idle");
  return notes;
}

// The figures of a row, the first of which weights a folded stack.
std::vector<std::pair<render::Column, int64_t>> Figures(const v1::QueryLocksRequest& request,
                                                        const v1::QueryLocksResponse& reply,
                                                        const v1::LockRow& row) {
  std::vector<std::pair<render::Column, int64_t>> figures = {
      {{"total", Unit::kNanoseconds}, row.total_ns()}};
  if (reply.has_compared_range()) {
    const auto per_second = [](int64_t ns, const v1::TimeRange& range) {
      return std::llround(static_cast<double>(ns) * 1e9 / static_cast<double>(LengthNs(range) + 1));
    };
    const int64_t now = per_second(row.total_ns(), reply.range());
    const int64_t before = per_second(row.compared_total_ns(), reply.compared_range());
    figures.insert(figures.end(), {{{"per_second", Unit::kNanoseconds}, now},
                                   {{"compared", Unit::kNanoseconds}, before},
                                   {{"change", Unit::kNanoseconds}, now - before},
                                   {{"count", Unit::kCount}, row.count()},
                                   {{"compared_count", Unit::kCount}, row.compared_count()}});
  } else if (request.scope() != v1::WAIT_SCOPE_REENTRY) {
    figures.insert(figures.end(), {{{"count", Unit::kCount}, row.count()},
                                   {{"p50", Unit::kNanoseconds}, row.p50_ns()},
                                   {{"p99", Unit::kNanoseconds}, row.p99_ns()},
                                   {{"max", Unit::kNanoseconds}, row.max_ns()}});
  }
  if (reply.sampled()) {
    figures.push_back({{"samples", Unit::kCount}, row.samples()});
  } else if (request.scope() == v1::WAIT_SCOPE_UNSPECIFIED) {
    figures.push_back({{"in_progress", Unit::kCount}, row.in_progress()});
  }
  return figures;
}

render::Table Rows(const v1::QueryLocksRequest& request, const v1::QueryLocksResponse& reply) {
  render::Table table;
  for (const auto& [column, value] : Figures(request, reply, reply.total()))
    table.columns.push_back(column);
  for (const int key : request.group_by())
    table.columns.push_back(KeyColumn(static_cast<v1::LockKey>(key)));
  for (const v1::LockRow& row : reply.rows()) {
    std::vector<render::Cell>& cells = table.rows.emplace_back();
    for (const auto& [column, value] : Figures(request, reply, row)) cells.emplace_back(value);
    for (const int key : request.group_by())
      cells.push_back(KeyCell(static_cast<v1::LockKey>(key), row));
  }
  return table;
}

render::Table Longest(const v1::QueryLocksRequest& request, const v1::QueryLocksResponse& reply) {
  std::vector keys = {v1::LOCK_KEY_LOCK, v1::LOCK_KEY_WAITER_THREAD, v1::LOCK_KEY_WAITER_STACK};
  if (request.scope() == v1::WAIT_SCOPE_UNSPECIFIED)
    keys.insert(keys.end(), {v1::LOCK_KEY_OWNER_THREAD, v1::LOCK_KEY_OWNER_STACK});
  render::Table table{{{"wait", Unit::kNanoseconds}, {"start"}, {"state"}}, {}};
  for (const v1::LockKey key : keys) table.columns.push_back(KeyColumn(key));
  for (const v1::SingleWait& wait : reply.longest()) {
    v1::LockRow row;
    *row.mutable_lock() = wait.lock();
    *row.mutable_waiter() = wait.waiter();
    *row.mutable_owner() = wait.owner();
    row.set_holding(wait.holding());
    table.rows.push_back({wait.duration_ns(), render::TimeOf(wait.start_time()),
                          wait.in_progress() ? "waiting" : "ended"});
    for (const v1::LockKey key : keys) table.rows.back().push_back(KeyCell(key, row));
  }
  return table;
}

absl::Status RunLocks(const Invocation& invocation) {
  v1::QueryLocksRequest request;
  request.set_jvm(invocation.Value("JVM"));
  request.set_scope(Scope(invocation));
  *request.mutable_filter() = Filter(invocation);
  *request.mutable_range() = invocation.Range("--since", "--until");
  const bool against = invocation.Has("--against");
  if (against || invocation.Has("--compare-since") || invocation.Has("--compare-until")) {
    *request.mutable_compared_range() = invocation.Range("--compare-since", "--compare-until");
    if (!invocation.Has("--compare-until") && !against) {
      if (!invocation.Has("--since"))
        throw UsageError("--compare-since needs --since or --compare-until to end its range");
      *request.mutable_compared_range()->mutable_until() = request.range().since();
    }
  }
  for (const std::string& package : invocation.Values("--app"))
    request.add_application_packages(package);
  const std::string keys = invocation.Has("--by") ? invocation.Value("--by")
                                                  : DefaultKeys(request.scope(), invocation.format);
  for (const v1::LockKey key : ParseKeys(keys)) request.add_group_by(key);
  const bool longest = invocation.Has("--longest");
  if (longest && (invocation.format == Format::kFolded || invocation.format == Format::kPprof))
    throw UsageError("--longest has only the formats table, json and csv");
  if (invocation.format == Format::kPprof && isatty(STDOUT_FILENO) != 0)
    throw UsageError("a profile is binary: send it to a file, as in > locks.pb.gz");
  const bool overview = invocation.format == Format::kTable &&
                        request.scope() == v1::WAIT_SCOPE_UNSPECIFIED && !invocation.Has("--by") &&
                        !longest && !request.has_compared_range();
  const uint32_t limit = invocation.Number("--limit", overview                              ? 3
                                                      : invocation.format == Format::kTable ? 10
                                                                                            : 0);
  request.set_page_size(limit == 0 ? UINT32_MAX : limit);
  const uint32_t frames = invocation.Number("--depth", 8);
  const size_t depth = frames == 0 ? SIZE_MAX : frames;

  const Client client(invocation.server);
  if (overview) {
    const absl::StatusOr<LockOverview> shown = OverviewOfLocks(client, request, depth);
    if (!shown.ok()) return shown.status();
    const v1::QueryLocksResponse& reply = shown->by_class;
    invocation.Print(
        {Heading(request, reply) + shown->text, Rows(request, reply), false, Notes(request, reply)},
        reply, &reply.jvm());
    return absl::OkStatus();
  }
  // Comparisons and sums over a fleet match rows by their frames' names.
  if (invocation.format == Format::kFolded && !against && !invocation.server.stand_in) {
    render::Table stacks;
    const auto reply = QueryStacks(client.Within(invocation.timeout), request, stacks);
    if (!reply.ok()) return reply.status();
    invocation.Print({Heading(request, *reply), std::move(stacks), true, Notes(request, *reply)},
                     *reply, &reply->jvm());
    return absl::OkStatus();
  }
  const auto reply = against ? CompareLocks(client, request, invocation.Value("--against"))
                             : QueryAllLocks(client, request);
  if (!reply.ok()) return reply.status();
  render::Report report{Heading(request, *reply),
                        longest ? Longest(request, *reply) : Rows(request, *reply),
                        !reply->rows().empty(), Notes(request, *reply)};
  report.table.stack_lines = depth;
  if (report.show_table && !longest) {
    absl::StrAppend(&report.text,
                    reply->sampled()
                        ? absl::StrCat("Rows are estimated from ",
                                       render::Count(reply->total().samples()), " samples")
                        : "Counts and totals are exact",
                    reply->next_page_token().empty()
                        ? ""
                        : absl::StrCat("; ", reply->rows_size(), " of ",
                                       render::Count(reply->row_count()), " rows are shown"),
                    ".\n");
  }
  if (report.show_table) report.text += "\n";
  invocation.Print(report, *reply, &reply->jvm());
  return absl::OkStatus();
}

}  // namespace

Command LocksCommand() {
  return {
      "locks",
      "Show which locks made threads wait, who held them, and where",
      {{"--by", "KEYS", "Group by any of these, with commas between: " + AllKeyNames()},
       SinceOption(),
       UntilOption(),
       {"--compare-since", "TIME", "Compare with the range from here"},
       {"--compare-until", "TIME", "The end of that range; otherwise --since"},
       AgainstOption(),
       {"--class", "TEXT",
        "Only locks whose class contains the text, or matches it if it has * or ?"},
       {"--lock", "ID", "Only this lock object; may be repeated", true},
       {"--thread", "TEXT", "Only waiters with such a name"},
       {"--frame", "TEXT", "Only waiters with such a Class.method on their stack"},
       {"--owner-thread", "TEXT", "Only waiting for owners with such a name"},
       {"--owner-frame", "TEXT", "Only waiting for owners with such a Class.method on their stack"},
       {"--pinned", "", "Only virtual threads that kept their carrier"},
       {"--longest", "", "Show the five longest single waits"},
       {"--waits", "", "Not locks, but long waits for conditions, latches, futures and pools"},
       {"--idle", "", "Not locks, but the waits of idle workers"},
       {"--reentry", "", "The time to get a lock back after Object.wait or Condition.await"},
       {"--app", "PACKAGE", "What counts as the application for the frame keys; may be repeated",
        true},
       {"--limit", "N",
        "At most this many locks or rows; 0 for all, as formats other than table give"},
       {"--depth", "N", "Frames to show of each stack in a table; 0 for all"},
       JvmArgument()},
      "  jvmtap locks shop\n"
      "  jvmtap locks shop --since 5m --by lock-class,owner-frame,waiter-frame\n"
      "  jvmtap locks shop --since 5m --compare-since 10m\n"
      "  jvmtap locks shop --by owner-frame --against last-release.jvmtap\n"
      "  jvmtap locks shop --waits\n"
      "  jvmtap locks shop --by owner-stack --format html > owners.html\n",
      RunLocks,
      {},
      true};
}

}  // namespace jvmtap::cli

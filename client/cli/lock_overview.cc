#include "client/cli/lock_overview.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/cli/lock_keys.h"
#include "client/render/table.h"
#include "client/render/text.h"
#include "proto/conventions.h"

namespace jvmtap::cli {
namespace {

using render::Count;
using render::Duration;
using render::Printable;

// Nearly all ReentrantLocks are of one class, so an object with this share of all waiting is shown
// by itself. Smaller ones, such as a map's nodes, are shown together by class.
constexpr double kOwnEntryShare = 0.05;
constexpr uint32_t kRowsPerPart = 4;
constexpr double kSmallestShare = 0.02;
constexpr std::array kParts = {v1::LOCK_KEY_OWNER_STACK, v1::LOCK_KEY_OWNER_POOL,
                               v1::LOCK_KEY_WAITER_POOL, v1::LOCK_KEY_WAITER_STACK};

static_assert(kMaxLockQueriesInBatch % kParts.size() == 0);

using Parts = std::map<v1::LockKey, v1::QueryLocksResponse>;

struct Entry {
  v1::Lock lock;
  int64_t total_ns;
  // With lock.id unset: the objects of its class that have entries of their own.
  std::vector<uint32_t> except;
};

double Ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

v1::QueryLocksRequest GroupedBy(v1::QueryLocksRequest request, v1::LockKey key, uint32_t rows) {
  request.clear_group_by();
  request.add_group_by(key);
  request.set_page_size(rows);
  return request;
}

std::vector<Entry> Entries(const v1::QueryLocksResponse& by_class,
                           const v1::QueryLocksResponse& by_object) {
  std::vector<Entry> entries;
  for (const v1::LockRow& whole : by_class.rows()) {
    if (!whole.has_lock()) continue;
    Entry rest{whole.lock(), whole.total_ns(), {}};
    for (const v1::LockRow& object : by_object.rows()) {
      if (object.lock().class_name() != whole.lock().class_name() || object.lock().id() == 0 ||
          Ratio(object.total_ns(), by_object.total().total_ns()) < kOwnEntryShare) {
        continue;
      }
      entries.push_back({object.lock(), object.total_ns(), {}});
      rest.total_ns -= std::min(rest.total_ns, object.total_ns());
      rest.except.push_back(object.lock().id());
    }
    if (rest.total_ns > 0) entries.push_back(std::move(rest));
  }
  std::ranges::sort(entries, std::greater(), &Entry::total_ns);
  return entries;
}

// The largest rows, each with its share.
std::string Part(const std::string& heading, v1::LockKey key, const v1::QueryLocksResponse& reply,
                 size_t depth) {
  std::string text = absl::StrCat("  ", heading, "\n");
  for (const v1::LockRow& row : reply.rows()) {
    const double share = Ratio(row.total_ns(), reply.total().total_ns());
    if (share < kSmallestShare && &row != &reply.rows(0)) break;
    const render::Cell cell = KeyCell(key, row);
    const std::vector<std::string> lines = std::holds_alternative<std::string>(cell)
                                               ? std::vector{std::get<std::string>(cell)}
                                               : std::get<std::vector<std::string>>(cell);
    std::string shown = render::StackText(lines, depth, 10).substr(10);
    if (row.holding() == v1::HOLDING_RELEASED && key == v1::LOCK_KEY_OWNER_STACK)
      shown.insert(shown.find('\n'), " (released it)");
    absl::StrAppendFormat(&text, "  %6s  %s", render::Percent(share), shown);
  }
  return text;
}

v1::QueryLocksRequest Narrowed(v1::QueryLocksRequest request, const Entry& entry) {
  v1::LockFilter& filter = *request.mutable_filter();
  filter.set_lock_class(absl::StrReplaceAll(
      entry.lock.class_name(), {{"\\", "\\\\"}, {"[", "\\["}, {"*", "\\*"}, {"?", "\\?"}}));
  if (entry.lock.id() != 0) {
    filter.clear_lock_ids();
    filter.add_lock_ids(entry.lock.id());
  }
  for (const uint32_t id : entry.except) filter.add_except_lock_ids(id);
  return request;
}

// `batch` names the JVM and the range.
absl::StatusOr<std::vector<Parts>> AskForParts(const Client& client,
                                               v1::BatchQueryLocksRequest batch,
                                               const v1::QueryLocksRequest& request,
                                               std::span<const Entry> entries) {
  batch.clear_queries();
  std::vector<Parts> all;
  for (const Entry& entry : entries) {
    for (const v1::LockKey key : kParts)
      *batch.add_queries() = GroupedBy(Narrowed(request, entry), key, kRowsPerPart);
    if (batch.queries_size() < kMaxLockQueriesInBatch && &entry != &entries.back()) continue;
    const auto answer = client.Call<v1::BatchQueryLocksResponse>(batch);
    if (!answer.ok()) return answer.status();
    for (size_t i = 0; const v1::QueryLocksResponse& reply : answer->replies()) {
      if (i % kParts.size() == 0) all.emplace_back();
      all.back()[kParts[i++ % kParts.size()]] = reply;
    }
    batch.clear_queries();
  }
  all.resize(entries.size());
  return all;
}

std::string Describe(const Entry& entry, Parts& by, int64_t all_ns, size_t depth) {
  const v1::LockRow& total = by[v1::LOCK_KEY_WAITER_STACK].total();
  if (total.total_ns() == 0) return "";
  const int64_t samples = by[v1::LOCK_KEY_OWNER_STACK].total().samples();
  std::string text = absl::StrCat(
      "\n", Printable(render::LockText(entry.lock)), entry.except.empty() ? "" : " (other objects)",
      " cost ", Duration(total.total_ns()), ", ",
      render::Percent(std::min(1.0, Ratio(total.total_ns(), all_ns))), " of the waiting\n  ",
      Count(total.count()), total.count() == 1 ? " wait" : " waits",
      total.in_progress() > 0 ? absl::StrCat(", ", Count(total.in_progress()), " in progress") : "",
      ": p50 ", Duration(total.p50_ns()), ", p99 ", Duration(total.p99_ns()), ", max ",
      Duration(total.max_ns()), "\n");
  const auto add = [&](const std::string& heading, v1::LockKey key) {
    text += Part(heading, key, by[key], depth);
  };
  if (samples == 0) {
    text += "  no sample of its owner fell in these waits\n";
  } else {
    add(absl::StrCat("held here (from ", Count(samples), samples == 1 ? " sample)" : " samples)"),
        v1::LOCK_KEY_OWNER_STACK);
    add("by", v1::LOCK_KEY_OWNER_POOL);
  }
  add("while these waited", v1::LOCK_KEY_WAITER_POOL);
  add("here", v1::LOCK_KEY_WAITER_STACK);
  return text;
}

}  // namespace

absl::StatusOr<LockOverview> OverviewOfLocks(const Client& client, v1::QueryLocksRequest request,
                                             size_t depth) {
  v1::BatchQueryLocksRequest batch;
  batch.mutable_jvm()->swap(*request.mutable_jvm());
  *batch.mutable_range() = request.range();
  request.clear_range();
  *batch.add_queries() = request;
  *batch.add_queries() =
      GroupedBy(request, v1::LOCK_KEY_LOCK, static_cast<uint32_t>(1 / kOwnEntryShare));
  const auto locks = client.Call<v1::BatchQueryLocksResponse>(batch);
  if (!locks.ok()) return locks.status();
  if (locks->replies_size() != 2) return absl::DataLossError("the daemon left out a reply");
  const v1::QueryLocksResponse& by_class = locks->replies(0);
  // A name could come to mean another run between the calls.
  batch.set_jvm(by_class.jvm().id());
  std::vector<Entry> entries = Entries(by_class, locks->replies(1));
  const size_t all = entries.size();
  entries.resize(std::min<size_t>(all, request.page_size()));
  while (entries.size() > 1 &&
         Ratio(entries.back().total_ns, by_class.total().total_ns()) < kSmallestShare)
    entries.pop_back();
  const bool has_more = entries.size() < all || !by_class.next_page_token().empty();
  absl::StatusOr<std::vector<Parts>> parts = AskForParts(client, batch, request, entries);
  if (!parts.ok()) return parts.status();
  std::string text;
  for (size_t i = 0; i < entries.size(); ++i)
    text += Describe(entries[i], (*parts)[i], by_class.total().total_ns(), depth);
  if (has_more) text += "\nThere are smaller locks: see --by lock-class.\n";
  return LockOverview{by_class, std::move(text)};
}

}  // namespace jvmtap::cli

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "daemon/contention/api_forms.h"
#include "daemon/contention/lock_query.h"
#include "daemon/serve/replies.h"
#include "daemon/serve/subject_calls.h"
#include "jvmtap/v1/service.pb.h"
#include "proto/conventions.h"
#include "proto/units.h"

namespace jvmtap::daemon {
namespace {

// They take about 18 MB as messages.
constexpr int kMaxFramesInReply = 100'000;
// Small enough to stay in the cache, and for the client to work on one while the next is made.
constexpr int kMaxFramesInPart = 4000;

struct RankedRow {
  double rank;
  const WaitKey* key;
};

// Gives the stacks of a stream's rows as numbers. The frames must outlive it.
class FrameTable {
 public:
  explicit FrameTable(v1::StreamLocksResponse& next) : next_(next) {}

  // Returns how many spelled-out frames take as much room as it added.
  int AddRow(const WaitKey& key, const v1::LockRow& row) {
    constexpr int kNumbersPerFrame = 32;
    const int known = next_.frames_size();
    v1::RowFrames& frames = *next_.add_row_frames();
    if (row.waiter().has_stack()) Number(*key.waiter.stack, *frames.mutable_waiter());
    if (row.owner().has_stack()) Number(*key.owner.stack, *frames.mutable_owner());
    return next_.frames_size() - known +
           (frames.waiter_size() + frames.owner_size()) / kNumbersPerFrame;
  }

 private:
  void Number(const Stack& stack, google::protobuf::RepeatedField<uint32_t>& out) {
    out.Reserve(static_cast<int>(stack.frames.size()));
    for (const Interned<Frame>& frame : stack.frames) {
      const auto [entry, is_new] = numbers_.try_emplace(frame.get(), numbers_.size());
      if (is_new) *next_.add_frames() = ToApi(*frame);
      out.Add(entry->second);
    }
  }

  v1::StreamLocksResponse& next_;
  absl::flat_hash_map<const Frame*, uint32_t> numbers_;
};

bool IsAboutLocks(const v1::QueryLocksRequest& request) {
  return request.scope() == v1::WAIT_SCOPE_UNSPECIFIED || request.scope() == v1::WAIT_SCOPE_REENTRY;
}

// These need the JVM's mutex.

// All are about locks, or none is.
std::vector<LockSums> Sum(const Jvm& jvm, std::span<const LockQuery> queries, Interval range) {
  range.since_ns = std::max(range.since_ns, jvm.waits_since_ns.value_or(0));
  return SumWaits(IsAboutLocks(queries[0].request) ? jvm.waits : jvm.other_waits, queries, range);
}

absl::StatusOr<Interval> RangeOfWaits(const Jvm& jvm, const v1::TimeRange& range) {
  if (!jvm.has_agent()) return NoData(jvm, "lock data", wire::v1::FEATURE_MONITOR_WAITS, {});
  return ToInterval(jvm, range);
}

void DescribeLongest(const Jvm& jvm, const LockSums& sums, v1::QueryLocksResponse& reply) {
  for (const auto& [wait, in_progress] : sums.longest) {
    v1::SingleWait& out = *reply.add_longest();
    *out.mutable_start_time() =
        google::protobuf::util::TimeUtil::NanosecondsToTimestamp(jvm.ToWallNs(wait.start_ns));
    out.set_duration_ns(wait.duration_ns());
    out.set_in_progress(in_progress);
    *out.mutable_lock() = ToApi(wait.key.lock_class, wait.key.lock_hash);
    *out.mutable_waiter() = ToApi(wait.key.waiter);
    out.set_holding(ToApi(wait.key.holding));
    if (wait.key.owner.thread != 0) *out.mutable_owner() = ToApi(wait.key.owner);
  }
}

void DescribeCoverage(const Jvm& jvm, const v1::QueryLocksRequest& request, const LockSums& sums,
                      v1::QueryLocksResponse& reply) {
  *reply.mutable_jvm() = jvm.Describe();
  if (sums.covered.until_ns != 0) *reply.mutable_range() = ToRange(jvm, sums.covered);
  *reply.mutable_events() = jvm.events;
  auto& missing = *reply.mutable_missing();
  AddMissing(jvm,
             {wire::v1::FEATURE_MONITOR_WAITS, wire::v1::FEATURE_LOCK_WAITS,
              wire::v1::FEATURE_VIRTUAL_THREAD_PARKS},
             missing);
  if (!IsAboutLocks(request)) AddMissing(jvm, {wire::v1::FEATURE_OTHER_WAITS}, missing);
  if (sums.sampled)
    AddMissing(jvm, {wire::v1::FEATURE_LOCK_OWNERS, wire::v1::FEATURE_MONITOR_OWNERS}, missing);
  ForEachKind(
      IsAboutLocks(request) ? Only(Kind::kMonitorWait, Kind::kLockWait) : kWaitKinds,
      [&](Kind kind) {
        const auto since_ns = static_cast<int64_t>(jvm.event_hub.StateOf(kind).since_ns());
        if (since_ns <= std::max(sums.covered.since_ns, jvm.waits_since_ns.value_or(0)) + kSecondNs)
          return;
        v1::Feature& gap = *missing.Add();
        gap.set_name("complete_record_of_" + NameOf(kind));
        gap.set_unavailable("it has been on only for the last " +
                            units::Duration(jvm.AgeNs(since_ns)));
      });
  reply.set_sampled(sums.sampled);
  reply.set_undecided_ns(sums.undecided_ns);
  reply.set_pinned_ns(sums.pinned_ns);
  reply.set_set_aside_ns(sums.set_aside_ns);
}

const LockSum& SumOf(const LockSums& sums, const WaitKey& key) {
  static const LockSum kNone;
  const auto found = sums.rows.find(key);
  return found != sums.rows.end() ? found->second : kNone;
}

LockSum TotalOf(const LockSums& sums) {
  LockSum total;
  for (const auto& [key, sum] : sums.rows) total.Merge(sum);
  return total;
}

// By the change in waiting per second, which without a comparison is the order of the totals.
std::vector<RankedRow> Rank(const LockSums& now, const LockSums& compared) {
  const auto rate = [](const LockSums& sums, const WaitKey& key) {
    return static_cast<double>(SumOf(sums, key).tally.total_ns()) /
           static_cast<double>(sums.covered.length_ns() + 1);
  };
  std::vector<RankedRow> rows;
  for (const auto& [key, sum] : now.rows)
    rows.push_back({std::abs(rate(now, key) - rate(compared, key)), &key});
  for (const auto& [key, sum] : compared.rows) {
    if (!now.rows.contains(key)) rows.push_back({rate(compared, key), &key});
  }
  // Ties fall in an order that is the same for every page.
  std::ranges::sort(rows, [](const RankedRow& a, const RankedRow& b) {
    return a.rank != b.rank ? a.rank > b.rank : *a.key < *b.key;
  });
  return rows;
}

void DescribeSums(const LockSum& now, const LockSum& compared, const v1::QueryLocksRequest& request,
                  v1::LockRow& row) {
  now.Describe(row);
  if (request.histograms()) *row.mutable_histogram() = now.tally.ToHistogram();
  row.set_compared_count(std::llround(compared.tally.count()));
  row.set_compared_total_ns(compared.tally.total_ns());
}

absl::StatusOr<LockQuery> ToQuery(const v1::QueryLocksRequest& request) {
  absl::StatusOr<Grouping> grouping = Grouping::Of(request);
  if (!grouping.ok()) return grouping.status();
  if (!v1::WaitScope_IsValid(request.scope()))
    return absl::InvalidArgumentError("this daemon does not know that scope");
  if (!IsAboutLocks(request) && (grouping->by_owner() || !request.filter().owner_thread().empty() ||
                                 !request.filter().owner_frame().empty())) {
    return absl::InvalidArgumentError("only waits for locks have owners");
  }
  return LockQuery{request, *std::move(grouping)};
}

// `make_room` is called when the reply is full, and returns whether to go on.
absl::Status FillRows(const LockQuery& query, const LockSums& now, const LockSums& compared,
                      v1::QueryLocksResponse& reply, FrameTable* table, int max_frames,
                      absl::FunctionRef<bool()> make_room) {
  const v1::QueryLocksRequest& request = query.request;
  const std::vector<RankedRow> rows = Rank(now, compared);
  const auto page = Page(rows, request, reply);
  if (!page.ok()) return page.status();
  DescribeSums(TotalOf(now), TotalOf(compared), request, *reply.mutable_total());
  reply.set_row_count(rows.size());
  int frames = 0;
  for (const RankedRow& ranked : *page) {
    if (frames >= max_frames) {
      frames = 0;
      if (!make_room()) {
        reply.set_next_page_token(std::to_string(&ranked - rows.data()));
        break;
      }
    }
    v1::LockRow& row = *reply.add_rows();
    query.grouping.Describe(*ranked.key, table == nullptr, row);
    if (table != nullptr) frames += table->AddRow(*ranked.key, row);
    DescribeSums(SumOf(now, *ranked.key), SumOf(compared, *ranked.key), request, row);
    // The rest of a row takes as much as a few frames.
    frames += 4 + row.waiter().stack().frames_size() + row.owner().stack().frames_size();
  }
  return absl::OkStatus();
}

absl::Status FillLocks(Jvm& jvm, const v1::QueryLocksRequest& request,
                       v1::QueryLocksResponse& reply, FrameTable* table, int max_frames,
                       absl::FunctionRef<bool()> make_room) {
  const absl::StatusOr<LockQuery> query = ToQuery(request);
  if (!query.ok()) return query.status();
  absl::ReleasableMutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> range = RangeOfWaits(jvm, request.range());
  if (!range.ok()) return range.status();
  const LockSums now = std::move(Sum(jvm, {&*query, 1}, *range)[0]);
  LockSums compared;
  if (request.has_compared_range()) {
    absl::StatusOr<Interval> other = ToInterval(jvm, request.compared_range());
    if (!other.ok()) return other.status();
    // Ranges that do not overlap must not come to share a bucket by being widened.
    if (other->until_ns <= range->since_ns)
      other->until_ns = std::min(other->until_ns, now.covered.since_ns);
    if (other->since_ns >= range->until_ns)
      other->since_ns = std::max(other->since_ns, now.covered.until_ns);
    compared = std::move(Sum(jvm, {&*query, 1}, *other)[0]);
    if (now.covered.until_ns == 0)
      return absl::OutOfRangeError("the range lies outside the JVM's life");
    if (compared.covered.until_ns == 0) {
      return absl::OutOfRangeError(absl::StrCat(
          "the range to compare with lies outside the JVM's life of ",
          units::Duration(jvm.now_ns() - jvm.start_ns()), ", or in the same bucket as the other"));
    }
    *reply.mutable_compared_range() = ToRange(jvm, compared.covered);
  }
  DescribeCoverage(jvm, request, now, reply);
  DescribeLongest(jvm, now, reply);
  lock.Release();
  return FillRows(*query, now, compared, reply, table, max_frames, make_room);
}

absl::Status QueryLocks(Jvm& jvm, const v1::QueryLocksRequest& request,
                        v1::QueryLocksResponse& reply) {
  return FillLocks(jvm, request, reply, nullptr, kMaxFramesInReply, [] { return false; });
}

absl::Status BatchQueryLocks(Jvm& jvm, const v1::BatchQueryLocksRequest& batch,
                             v1::BatchQueryLocksResponse& answer) {
  if (batch.queries().empty() || batch.queries_size() > kMaxLockQueriesInBatch)
    return absl::InvalidArgumentError(
        absl::StrCat("a batch has 1 to ", kMaxLockQueriesInBatch, " queries"));
  std::vector<LockQuery> queries;
  for (const v1::QueryLocksRequest& request : batch.queries()) {
    if (!request.jvm().empty() || request.has_range() || request.has_compared_range() ||
        request.scope() != batch.queries(0).scope()) {
      return absl::InvalidArgumentError(
          "the queries of a batch have one scope, and no JVM or ranges of their own");
    }
    absl::StatusOr<LockQuery> query = ToQuery(request);
    if (!query.ok()) return query.status();
    queries.push_back(*std::move(query));
  }

  absl::ReleasableMutexLock lock(&jvm.mutex);
  const absl::StatusOr<Interval> range = RangeOfWaits(jvm, batch.range());
  if (!range.ok()) return range.status();
  const std::vector<LockSums> sums = Sum(jvm, queries, *range);
  for (size_t i = 0; i < queries.size(); ++i) {
    v1::QueryLocksResponse& reply = *answer.add_replies();
    DescribeCoverage(jvm, queries[i].request, sums[i], reply);
    DescribeLongest(jvm, sums[i], reply);
  }
  lock.Release();
  absl::Status status;
  for (int i = 0; i < batch.queries_size(); ++i) {
    status.Update(FillRows(queries[i], sums[i], {}, *answer.mutable_replies(i), nullptr,
                           kMaxFramesInReply / batch.queries_size(), [] { return false; }));
  }
  return status;
}

absl::Status StreamLocks(const Registry& registry, const v1::StreamLocksRequest& request,
                         ReplyStream& replies) {
  const absl::StatusOr<std::shared_ptr<Jvm>> jvm = registry.Find(request.query().jvm());
  if (!jvm.ok()) return jvm.status();
  v1::StreamLocksResponse next;
  v1::QueryLocksResponse& part = *next.mutable_part();
  bool is_open = true;
  const auto send = [&] {
    is_open = is_open && replies.Write(next);
    part.Clear();
    next.clear_frames();
    next.clear_row_frames();
    return is_open;
  };
  FrameTable table(next);
  absl::Status status = FillLocks(**jvm, request.query(), part,
                                  request.frame_table() ? &table : nullptr, kMaxFramesInPart, send);
  if (!status.ok()) return status;
  return send() ? absl::OkStatus() : absl::CancelledError("the answer was not sent whole");
}

}  // namespace

void AddLockCalls(Registry& registry, Calls& calls) {
  AddJvmCall(registry, calls, QueryLocks);
  AddJvmCall(registry, calls, BatchQueryLocks);
  calls.AddStreaming<v1::StreamLocksRequest>(
      [&registry](const v1::StreamLocksRequest& request, ReplyStream& replies) {
        return StreamLocks(registry, request, replies);
      });
}

}  // namespace jvmtap::daemon

#include "daemon/contention/lock_query.h"

#include <algorithm>
#include <cmath>

namespace jvmtap::daemon {

absl::StatusOr<LockGroups> GroupWaits(const WaitLog& log, const v1::QueryLocksRequest& request,
                                      int64_t since_ns, int64_t until_ns) {
  const bool by_class = std::ranges::count(request.group_by(), v1::LOCK_KEY_LOCK_CLASS) != 0;
  const bool by_stack = std::ranges::count(request.group_by(), v1::LOCK_KEY_WAITER_STACK) != 0;
  absl::flat_hash_map<WaitKey, LockGroup> groups;
  const auto group_of = [&](const WaitKey& key) -> LockGroup& {
    WaitKey kept;
    if (by_class) kept.lock_class = key.lock_class;
    if (by_stack) kept.waiter.stack = key.waiter.stack;
    return groups[kept];
  };
  LockGroups result;
  const std::span<const Bucket> buckets = log.history().Overlapping(since_ns, until_ns);
  if (buckets.empty()) return result;
  result.since_ns = buckets.front().start_ns;
  result.until_ns = std::min(buckets.back().end_ns, log.now_ns());
  for (const Bucket& bucket : buckets) {
    for (const auto& [key, tally] : bucket.waits.map()) group_of(key).tally.Merge(tally);
  }
  log.ForEachRecent([&](const Wait& wait, bool in_progress) {
    if (wait.end_ns < result.since_ns || wait.start_ns > result.until_ns) return;
    LockGroup& group = group_of(wait.key);
    group.tally.AddTime(std::min(wait.end_ns, result.until_ns) -
                        std::max(wait.start_ns, result.since_ns));
    if (wait.end_ns > result.until_ns) return;
    group.tally.AddWait(wait.duration_ns());
    group.in_progress += in_progress ? 1 : 0;
  });
  for (auto& [key, group] : groups) {
    group.key = key;
    result.total.tally.Merge(group.tally);
    result.total.in_progress += group.in_progress;
    result.rows.push_back(std::move(group));
  }
  std::ranges::sort(result.rows, std::greater(),
                    [](const LockGroup& row) { return row.tally.total_ns(); });
  return result;
}

void Describe(const LockGroup& group, v1::LockRow& row) {
  if (const LockClass* lock = group.key.lock_class.get()) {
    row.set_lock_class(lock->name);
    row.set_lock_kind(lock->kind == WaitKind::kMonitor ? v1::LOCK_KIND_MONITOR
                                                       : v1::LOCK_KIND_CONCURRENT);
  }
  if (const Stack* stack = group.key.waiter.stack.get()) {
    row.mutable_waiter_stack()->set_truncated(stack->truncated);
    for (const Interned<Frame>& frame : stack->frames) {
      v1::Frame& out = *row.mutable_waiter_stack()->add_frames();
      out.set_class_name(*frame->method->class_name);
      out.set_method(*frame->method->name);
      out.set_line(frame->line);
    }
  }
  row.set_count(std::llround(group.tally.count()));
  row.set_total_ns(group.tally.total_ns());
  row.set_p50_ns(group.tally.PercentileNs(0.5));
  row.set_p99_ns(group.tally.PercentileNs(0.99));
  row.set_max_ns(group.tally.max_ns());
  row.set_in_progress(group.in_progress);
}

}  // namespace jvmtap::daemon

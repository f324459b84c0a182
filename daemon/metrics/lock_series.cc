#include "daemon/metrics/lock_series.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "proto/lambda_names.h"

namespace jvmtap::daemon {
namespace {

using google::protobuf::util::TimeUtil;

// A window is widened by up to a second, and must end before the second that is being filled.
constexpr int64_t kLagMs = 1500;
// Times pass through the JVM's clock anchor, which jitters.
constexpr int64_t kJitterMs = 100;
constexpr int64_t kAuditIntervalNs = 60'000'000'000;
constexpr uint32_t kRowsPerWindow = 500;

std::string OwnerName(const v1::LockRow& row) {
  const v1::Frame& frame = row.owner().frame();
  if (row.owner().has_frame())
    return absl::StrCat(WithoutLambdaSuffix(frame.class_name()), ".", frame.method());
  return row.holding() == v1::HOLDING_HAND_OVER ? "hand-over" : "unattributed";
}

}  // namespace

void LockSeries::Fetch(const Calls& calls, const v1::Jvm& jvm, int64_t now_ns) {
  const auto jitter = TimeUtil::MillisecondsToDuration(kJitterMs);
  const auto until = jvm.start_time() + jvm.uptime() - TimeUtil::MillisecondsToDuration(kLagMs);
  const auto cursor = jvm.start_time() + counted_;
  if (available_ && until <= cursor + jitter) return;

  v1::BatchQueryLocksRequest request;
  request.set_jvm(jvm.id());
  *request.mutable_range()->mutable_until() = std::max(until, cursor + jitter);
  *request.mutable_range()->mutable_since() = cursor + jitter;
  v1::QueryLocksRequest& by_owner = *request.add_queries();
  by_owner.add_group_by(v1::LOCK_KEY_LOCK_CLASS);
  by_owner.add_group_by(v1::LOCK_KEY_OWNER_FRAME);
  by_owner.set_page_size(kRowsPerWindow);
  request.add_queries()->set_histograms(true);
  const auto both = calls.Call<v1::BatchQueryLocksResponse>(request);
  available_ = both.ok();
  if (!both.ok() || !both->replies(0).has_range() || until <= cursor + jitter) return;
  const v1::QueryLocksResponse& window = both->replies(0);

  // Totals are taken from the exact figures. Those of the whole life are needed where the window
  // has been merged with counted seconds, and now and then for waits that arrived late.
  const bool follows_on =
      window.range().since() > cursor - jitter && window.range().since() < cursor + jitter;
  const bool audit = !follows_on || now_ns - audited_ns_ > kAuditIntervalNs;
  v1::QueryLocksRequest whole_life = request.queries(1);
  whole_life.set_jvm(jvm.id());
  *whole_life.mutable_range()->mutable_until() = until;
  const absl::StatusOr<v1::QueryLocksResponse> exact =
      audit ? calls.Call<v1::QueryLocksResponse>(whole_life) : both->replies(1);
  // Buckets were merged between the two calls; the next scrape catches up.
  if (!exact.ok() || exact->range().until() > window.range().until() + jitter) return;
  counted_ = window.range().until() - jvm.start_time();

  const Histogram fetched(exact->total().histogram(), exact->total().total_ns());
  const auto advance = [&](auto& counter, auto value) {
    const auto before = counter;
    counter = audit ? std::max(counter, value) : counter + value;
    return counter - before;
  };
  if (audit) audited_ns_ = now_ns;
  for (size_t i = 0; i < fetched.counts.size(); ++i) advance(waits_.counts[i], fetched.counts[i]);
  advance(pinned_ns_, exact->pinned_ns());
  Apportion(window,
            {advance(waits_.total_ns, fetched.total_ns), advance(count_, exact->total().count())});
}

void LockSeries::Apportion(const v1::QueryLocksResponse& window, TopCounters::Amount increase) {
  // What exceeds the window arrived late, and its locks are not known.
  const auto share = [](int64_t part, int64_t whole, int64_t due) {
    return whole <= due ? part : static_cast<int64_t>(__int128_t{part} * due / whole);
  };
  new_rest_ += increase;
  TopCounters::Amount left = increase;
  for (const v1::LockRow& row : window.rows()) {
    if (row.lock().class_name().empty()) continue;
    const TopCounters::Amount amount{
        share(row.total_ns(), window.total().total_ns(), increase.ns),
        std::min(left.count, share(row.count(), window.total().count(), increase.count))};
    const std::string lock_class = Label("lock_class", row.lock().class_name());
    new_by_class_[lock_class] += amount;
    new_by_owner_[lock_class + Label("owner", OwnerName(row))] += amount;
    left.count -= amount.count;
    new_rest_ += {-amount.ns, -amount.count};
  }
}

void LockSeries::AddTotals(const Calls& calls, const v1::Jvm& jvm, int64_t now_ns,
                           JvmSeries& series) {
  Fetch(calls, jvm, now_ns);
  if (!available_) return;
  series.AddHistogram({"jvmtap_lock_wait_seconds", "histogram",
                       "Waits for locks. The sum includes those in progress."},
                      waits_);
  series.Add({"jvmtap_lock_pinned_seconds_total", "counter",
              "Time that virtual threads kept their carriers while they waited for locks."},
             Seconds(pinned_ns_));
}

void LockSeries::AddDetail(size_t room, int64_t now_ns, JvmSeries& series) {
  if (!available_) return;
  // A class has two series and an owner has one. There is an "other" of each.
  const size_t keys = room - std::min<size_t>(room, 3);
  by_class_.Add(std::exchange(new_by_class_, {}), new_rest_, keys / 5, now_ns);
  by_owner_.Add(std::exchange(new_by_owner_, {}), new_rest_, keys - keys / 5 * 2, now_ns);
  new_rest_ = {};
  for (const auto& [labels, amount] : by_class_.Shown()) {
    series.Add(
        {"jvmtap_lock_class_wait_seconds_total", "counter", "Time waited, by the lock's class."},
        Seconds(amount.ns), labels);
    series.Add({"jvmtap_lock_class_waits_total", "counter", "Waits, by the lock's class."},
               amount.count, labels);
  }
  for (const auto& [labels, amount] : by_owner_.Shown()) {
    series.Add({"jvmtap_lock_owner_wait_seconds_total", "counter",
                "Time waited, by the method that held the lock. Sampled."},
               Seconds(amount.ns), labels);
  }
}

}  // namespace jvmtap::daemon

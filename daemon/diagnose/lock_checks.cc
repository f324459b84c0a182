// Deadlocks, hot locks, starved pools and pinned virtual threads.
#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "daemon/diagnose/examination.h"
#include "jvmtap/v1/locks.pb.h"
#include "proto/units.h"

namespace jvmtap::daemon {
namespace {

// Less is lost in the noise of a start-up or a busy machine.
constexpr double kLeastWaiters = 0.5;
constexpr double kLeastWaitingNs = 3e9;

bool Matters(int64_t waited_ns, const v1::TimeRange& range) {
  return static_cast<double>(waited_ns) >= kLeastWaitingNs &&
         ShareOf(static_cast<double>(waited_ns), range) >= kLeastWaiters;
}

// It nears 0.8 as more threads wait.
double WaitingSeverity(int64_t waited_ns, const v1::TimeRange& range) {
  const double waiters = ShareOf(static_cast<double>(waited_ns), range);
  return 0.8 * waiters / (waiters + 2);
}

std::string WaitingCost(int64_t waited_ns, const v1::TimeRange& range) {
  return absl::StrFormat("%s of waiting: %.1f threads on average", units::Duration(waited_ns),
                         ShareOf(static_cast<double>(waited_ns), range));
}

std::string WaitsText(const v1::LockRow& row) {
  return absl::StrCat(units::Count(row.count()), " waits: p50 ", units::Duration(row.p50_ns()),
                      ", p99 ", units::Duration(row.p99_ns()), ", max ",
                      units::Duration(row.max_ns()));
}

v1::QueryLocksRequest TopRows(v1::WaitScope scope, std::initializer_list<v1::LockKey> keys,
                              uint32_t rows) {
  v1::QueryLocksRequest request;
  request.set_scope(scope);
  request.mutable_group_by()->Assign(keys.begin(), keys.end());
  request.set_page_size(rows);
  return request;
}

void CheckDeadlocks(Examination& jvm) {
  const auto found = jvm.Ask<v1::ListDeadlocksResponse>(v1::ListDeadlocksRequest());
  if (!found.ok()) return jvm.NotChecked("deadlocks", found.status().message());
  using google::protobuf::util::TimeUtil;
  for (const v1::Deadlock& deadlock : found->deadlocks()) {
    if (deadlock.links().empty()) continue;
    const int64_t lasted_ns =
        std::ranges::min(deadlock.links(), {}, &v1::DeadlockLink::wait_ns).wait_ns();
    const auto began = found->jvm().start_time() + found->jvm().uptime() -
                       TimeUtil::NanosecondsToDuration(lasted_ns);
    if (jvm.range().has_until() && jvm.range().until() < began) continue;
    v1::Finding& finding = jvm.Add(
        v1::FINDING_KIND_DEADLOCK, 1,
        absl::StrCat(deadlock.links_size(), " threads are deadlocked"),
        absl::StrCat("they have been stuck for ", units::Duration(lasted_ns),
                     found->deadlocks_size() > 1
                         ? absl::StrCat(", in one of ", found->deadlocks_size(), " deadlocks")
                         : ""),
        "only a restart frees them; then take these locks in one order everywhere", "deadlocks");
    for (int i = 0; i < std::min(deadlock.links_size(), 5); ++i) {
      finding.add_evidence(absl::StrCat(
          deadlock.links(i).waiter().thread_name(), " waits for a ",
          deadlock.links(i).lock().class_name(), " that ",
          deadlock.links((i + 1) % deadlock.links_size()).waiter().thread_name(), " holds"));
    }
    return;
  }
}

// Returns the time waited for pools in these rows, which are by waiter stack.
int64_t CheckPools(Examination& jvm, const v1::QueryLocksResponse& waits,
                   const std::string& command) {
  static const RE2 kBorrowing(
      R"((get|borrow|acquire|lease|checkout)\w*Connection\w*|borrow(Object)?|getPoolEntryBlocking)");
  int64_t waited_ns = 0;
  std::vector<std::string> evidence;
  for (const v1::LockRow& row : waits.rows()) {
    const auto& frames = row.waiter().stack().frames();
    const auto outermost = std::find_if(frames.rbegin(), frames.rend(), [](const v1::Frame& frame) {
      return RE2::FullMatch(frame.method(), kBorrowing);
    });
    // A monitor within a pool's code is contention, not a want of connections.
    if (outermost == frames.rend() || row.lock().kind() == v1::LOCK_KIND_MONITOR) continue;
    waited_ns += row.total_ns();
    if (evidence.size() == 3) continue;
    evidence.push_back(absl::StrCat(
        outermost == frames.rbegin() ? "" : units::FrameText(*std::prev(outermost)) + " waited in ",
        units::FrameText(*outermost), ": ", WaitsText(row)));
  }
  if (!Matters(waited_ns, waits.range())) return 0;
  jvm.Add(v1::FINDING_KIND_STARVED_POOL, WaitingSeverity(waited_ns, waits.range()),
          "threads wait for a connection from a pool", WaitingCost(waited_ns, waits.range()),
          "look for slow queries, and for connections that are held over other work or never "
          "returned; enlarge the pool only if "
          "what is behind it has room",
          command)
      .mutable_evidence()
      ->Assign(evidence.begin(), evidence.end());
  return waited_ns;
}

void CheckHotLock(Examination& jvm, const v1::QueryLocksResponse& by_class) {
  const v1::LockRow& hottest = by_class.rows(0);
  v1::QueryLocksRequest request =
      TopRows(v1::WAIT_SCOPE_UNSPECIFIED, {v1::LOCK_KEY_LOCK_CLASS, v1::LOCK_KEY_WAITER_STACK}, 50);
  const auto waiters = jvm.Ask<v1::QueryLocksResponse>(request);
  if (waiters.ok() && CheckPools(jvm, *waiters, "locks --by waiter-stack") > hottest.total_ns() / 2)
    return;

  request =
      TopRows(v1::WAIT_SCOPE_UNSPECIFIED, {v1::LOCK_KEY_LOCK_CLASS, v1::LOCK_KEY_OWNER_FRAME}, 50);
  const auto owners = jvm.Ask<v1::QueryLocksResponse>(request);
  v1::Finding& finding =
      jvm.Add(v1::FINDING_KIND_HOT_LOCK, WaitingSeverity(hottest.total_ns(), by_class.range()),
              "a lock of class " + hottest.lock().class_name() + " is hot",
              WaitingCost(hottest.total_ns(), by_class.range()),
              "move slow work, above all I/O, out of the lock, or split the lock", "locks");
  finding.add_evidence(WaitsText(hottest));
  if (!owners.ok()) return;
  for (const v1::LockRow& row : owners->rows()) {
    const double share =
        static_cast<double>(row.total_ns()) / static_cast<double>(hottest.total_ns());
    if (row.lock().class_name() != hottest.lock().class_name() || !row.owner().has_frame() ||
        share < 0.1)
      continue;
    if (finding.evidence_size() == 1)
      absl::StrAppend(finding.mutable_title(), ", held in ", units::FrameText(row.owner().frame()));
    finding.add_evidence(absl::StrCat(units::Percent(std::min(1.0, share)),
                                      " of the waiting was for an owner in ",
                                      units::FrameText(row.owner().frame())));
  }
}

void CheckPinning(Examination& jvm, const v1::QueryLocksResponse& locks,
                  const v1::QueryLocksResponse& others) {
  const int64_t pinned_ns = locks.pinned_ns() + others.pinned_ns();
  if (!Matters(pinned_ns, locks.range())) return;
  // Where the pinning is done inside a lock, the waits for that lock are its effect.
  const bool in_other_waits = others.pinned_ns() * 20 >= locks.pinned_ns();
  v1::QueryLocksRequest request =
      TopRows(in_other_waits ? v1::WAIT_SCOPE_OTHER : v1::WAIT_SCOPE_UNSPECIFIED,
              {v1::LOCK_KEY_WAITER_FRAME}, 2);
  request.mutable_filter()->set_pinned(true);
  const auto places = jvm.Ask<v1::QueryLocksResponse>(request);
  v1::Finding& finding = jvm.Add(
      v1::FINDING_KIND_PINNED_THREADS, 0.1 + WaitingSeverity(pinned_ns, locks.range()),
      "virtual threads keep their carriers while they wait", WaitingCost(pinned_ns, locks.range()),
      "before JDK 24, replace synchronized around the wait with a ReentrantLock; and do not wait "
      "in class initialisers or under native code",
      in_other_waits ? "locks --waits --pinned" : "locks --pinned");
  if (!places.ok()) return;
  for (const v1::LockRow& row : places->rows())
    finding.add_evidence(
        absl::StrCat("pinned in ", units::FrameText(row.waiter().frame()), ": ", WaitsText(row)));
}

}  // namespace

void CheckLocks(Examination& jvm) {
  CheckDeadlocks(jvm);
  const auto locks = jvm.Ask<v1::QueryLocksResponse>(
      TopRows(v1::WAIT_SCOPE_UNSPECIFIED, {v1::LOCK_KEY_LOCK_CLASS}, 1));
  const auto others = jvm.Ask<v1::QueryLocksResponse>(
      TopRows(v1::WAIT_SCOPE_OTHER, {v1::LOCK_KEY_LOCK_CLASS, v1::LOCK_KEY_WAITER_STACK}, 50));
  if (!locks.ok() || !others.ok())
    return jvm.NotChecked("locks and pools", (locks.ok() ? others : locks).status().message());
  for (const v1::Feature& feature : others->missing()) {
    if (feature.name() != "virtual_thread_parks" || jvm.reply.jvm().java_major() >= 21)
      jvm.NotChecked(feature.name(), feature.unavailable());
  }
  if (!jvm.Covers("locks and pools", locks->range())) return;
  const v1::EventAccount& events = locks->events();
  if (const int64_t lost =
          events.dropped_no_buffer() + events.dropped_no_slot() + events.dropped_in_transit();
      lost > 0) {
    jvm.NotChecked("some waits",
                   absl::StrCat(units::Count(lost), " of ", units::Count(events.observed()),
                                " have been dropped since the JVM started"));
  }
  jvm.reply.mutable_vitals()->set_lock_waiters(
      ShareOf(static_cast<double>(locks->total().total_ns()), locks->range()));
  if (!locks->rows().empty() && Matters(locks->rows(0).total_ns(), locks->range())) {
    const v1::LockRow& hottest = locks->rows(0);
    // Waits that never end are the deadlock's.
    if (!jvm.Found(v1::FINDING_KIND_DEADLOCK) || hottest.count() > 2 * hottest.in_progress())
      CheckHotLock(jvm, *locks);
  }
  CheckPools(jvm, *others, "locks --waits");
  CheckPinning(jvm, *locks, *others);
}

}  // namespace jvmtap::daemon

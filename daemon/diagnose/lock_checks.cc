// Deadlocks, hot locks, starved pools and pinned virtual threads.
#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include <map>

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
constexpr char kHotLockAdvice[] =
    "move slow work, above all I/O, out of the lock, or split the lock";

bool Matters(int64_t waited_ns, const v1::TimeRange& range) {
  return static_cast<double>(waited_ns) >= kLeastWaitingNs &&
         ShareOf(static_cast<double>(waited_ns), range) >= kLeastWaiters;
}

// It nears 0.8 as more threads wait.
double WaitingSeverity(double waiters) { return 0.8 * waiters / (waiters + 2); }

double WaitingSeverity(int64_t waited_ns, const v1::TimeRange& range) {
  return WaitingSeverity(ShareOf(static_cast<double>(waited_ns), range));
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

bool IsSemaphore(const v1::Lock& lock) {
  return lock.class_name().starts_with("java.util.concurrent.Semaphore$");
}

// Such as "Shop.order:12 waited in Pool.getConnection:34"; empty unless the stack borrows from a
// pool.
std::string BorrowingIn(const v1::Stack& stack) {
  static const RE2 kBorrowing(
      R"((get|borrow|acquire|lease|checkout)\w*Connection\w*|borrow(Object)?|getPoolEntryBlocking|acquireEndpoint)");
  const auto& frames = stack.frames();
  const auto outermost = std::find_if(frames.rbegin(), frames.rend(), [](const v1::Frame& frame) {
    return RE2::FullMatch(frame.method(), kBorrowing);
  });
  if (outermost == frames.rend()) return "";
  return absl::StrCat(
      outermost == frames.rbegin() ? "" : units::FrameText(*std::prev(outermost)) + " waited in ",
      units::FrameText(*outermost));
}

v1::Finding& AddStarvedPool(Examination& jvm, double severity, const std::string& cost,
                            const std::string& command) {
  return jvm.Add(
      v1::FINDING_KIND_STARVED_POOL, severity, "threads wait for a connection from a pool", cost,
      "look for slow queries, and for connections that are held over other work or never "
      "returned; enlarge the pool only if what is behind it has room",
      command);
}

// Returns the time waited for pools in these rows, which are by waiter stack.
int64_t CheckPools(Examination& jvm, const v1::QueryLocksResponse& waits,
                   const std::string& command) {
  int64_t waited_ns = 0;
  std::vector<std::string> evidence;
  for (const v1::LockRow& row : waits.rows()) {
    // Any other lock within a pool's code is contention, not a want of connections.
    if (row.lock().kind() != v1::LOCK_KIND_OTHER && !IsSemaphore(row.lock())) continue;
    const std::string place = BorrowingIn(row.waiter().stack());
    if (place.empty()) continue;
    waited_ns += row.total_ns();
    if (evidence.size() < 3) evidence.push_back(absl::StrCat(place, ": ", WaitsText(row)));
  }
  if (!Matters(waited_ns, waits.range())) return 0;
  AddStarvedPool(jvm, WaitingSeverity(waited_ns, waits.range()),
                 WaitingCost(waited_ns, waits.range()), command)
      .mutable_evidence()
      ->Assign(evidence.begin(), evidence.end());
  return waited_ns;
}

// A pool that gives nothing back ends no wait, so its waiters show only in the list of threads.
void CheckDrainedPools(Examination& jvm) {
  using google::protobuf::util::TimeUtil;
  v1::ListThreadsRequest request;
  request.set_page_size(UINT32_MAX);
  const auto list = jvm.Ask<v1::ListThreadsResponse>(request);
  if (!list.ok()) return jvm.NotChecked("waits in progress for a pool", list.status().message());
  std::map<uint32_t, std::string> places;
  for (const v1::Thread& thread : list->threads()) {
    if (std::string place = BorrowingIn(thread.party().stack()); !place.empty())
      places[thread.waits_for().id()] = std::move(place);
  }
  const auto listed =
      list->jvm().start_time() + list->jvm().uptime() + list->jvm().data_age() - list->age();
  std::map<std::string, int> counts;
  int count = 0;
  int64_t longest_ns = 0;
  for (const v1::Thread& thread : list->threads()) {
    const auto place = places.find(thread.waits_for().id());
    if (place == places.end() || static_cast<double>(thread.still_ns()) < kLeastWaitingNs ||
        listed - TimeUtil::NanosecondsToDuration(thread.still_ns()) > jvm.reply.range().until())
      continue;
    ++counts[place->second];
    ++count;
    longest_ns = std::max(longest_ns, thread.still_ns());
  }
  if (count == 0) return;
  auto& findings = *jvm.reply.mutable_findings();
  const auto found = std::ranges::find(findings, v1::FINDING_KIND_STARVED_POOL, &v1::Finding::kind);
  v1::Finding& finding = found != findings.end()
                             ? *found
                             : AddStarvedPool(jvm, 0,
                                              absl::StrCat("they have been stuck for at least ",
                                                           units::Duration(longest_ns)),
                                              "threads");
  finding.set_severity(std::max(finding.severity(), WaitingSeverity(count)));
  const auto& [place, most] =
      *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  finding.add_evidence(
      absl::StrCat(most, most == 1 ? " thread is" : " threads are", " still waiting: ", place));
}

void CheckHotLock(Examination& jvm, const v1::QueryLocksResponse& by_class) {
  const v1::LockRow& hottest = by_class.rows(0);
  v1::QueryLocksRequest request =
      TopRows(v1::WAIT_SCOPE_UNSPECIFIED, {v1::LOCK_KEY_LOCK_CLASS, v1::LOCK_KEY_WAITER_STACK}, 50);
  const auto waiters = jvm.Ask<v1::QueryLocksResponse>(request);
  const int64_t pools_ns = waiters.ok() ? CheckPools(jvm, *waiters, "locks --by waiter-stack") : 0;
  if (IsSemaphore(hottest.lock()) && pools_ns > hottest.total_ns() / 2) return;

  request =
      TopRows(v1::WAIT_SCOPE_UNSPECIFIED, {v1::LOCK_KEY_LOCK_CLASS, v1::LOCK_KEY_OWNER_FRAME}, 50);
  const auto owners = jvm.Ask<v1::QueryLocksResponse>(request);
  v1::Finding& finding =
      jvm.Add(v1::FINDING_KIND_HOT_LOCK, WaitingSeverity(hottest.total_ns(), by_class.range()),
              "a lock of class " + hottest.lock().class_name() + " is hot",
              WaitingCost(hottest.total_ns(), by_class.range()),
              IsSemaphore(hottest.lock())
                  ? "add permits or hold them for less time; but if the semaphore only signals "
                    "work or a shutdown, its waiters are merely idle"
                  : kHotLockAdvice,
              "locks");
  finding.add_evidence(WaitsText(hottest));
  if (!owners.ok()) return;
  for (const v1::LockRow& row : owners->rows()) {
    const double share =
        static_cast<double>(row.total_ns()) / static_cast<double>(hottest.total_ns());
    if (row.lock().class_name() != hottest.lock().class_name() || !row.owner().has_frame() ||
        share < 0.1)
      continue;
    const bool released = row.holding() == v1::HOLDING_RELEASED;
    if (finding.evidence_size() == 1)
      absl::StrAppend(finding.mutable_title(), released ? ", released in " : ", held in ",
                      units::FrameText(row.owner().frame()));
    finding.add_evidence(absl::StrCat(
        units::Percent(std::min(1.0, share)),
        released ? " of the waiting was for a release in " : " of the waiting was for an owner in ",
        units::FrameText(row.owner().frame())));
  }
}

// These waits have no event, so they are only sampled.
void CheckReentries(Examination& jvm) {
  constexpr int64_t kLeastSamples = 10;
  const auto owners = jvm.Ask<v1::QueryLocksResponse>(
      TopRows(v1::WAIT_SCOPE_REENTRY, {v1::LOCK_KEY_OWNER_FRAME}, 1));
  if (!owners.ok() || owners->rows().empty() || owners->total().samples() < kLeastSamples) return;
  const int64_t waited_ns = owners->total().total_ns();
  const v1::Party& owner = owners->rows(0).owner();
  jvm.Add(v1::FINDING_KIND_HOT_LOCK, WaitingSeverity(waited_ns, owners->range()),
          "a lock is hot" +
              (owner.has_frame() ? ", held in " + units::FrameText(owner.frame()) : ""),
          WaitingCost(waited_ns, owners->range()), kHotLockAdvice, "locks --reentry")
      .add_evidence(
          "sampled: they were getting it back after wait or await, or were blocked before the "
          "agent was attached");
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
  if (Matters(locks->set_aside_ns(), locks->range()) && !jvm.Found(v1::FINDING_KIND_DEADLOCK) &&
      !jvm.Found(v1::FINDING_KIND_HOT_LOCK))
    CheckReentries(jvm);
  CheckPools(jvm, *others, "locks --waits");
  CheckDrainedPools(jvm);
  jvm.NotChecked("brief waits for a pool",
                 "those under 10 ms, or the agent's option waits=, are not recorded");
  CheckPinning(jvm, *locks, *others);
}

}  // namespace jvmtap::daemon

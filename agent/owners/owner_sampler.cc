#include "agent/owners/owner_sampler.h"

#include <algorithm>
#include <utility>

#include "jvmtap/wire/v1/fields.h"

namespace jvmtap::agent {
namespace {

constexpr int64_t kMeanGapNs = 10 * kMillisecondNs;
// Re-entries are looked for this often, and for this long after the last notification.
constexpr int64_t kReentryMeanGapNs = 40 * kMillisecondNs;
constexpr int64_t kReentryLingerNs = kSecondNs;
// However sparse the samples are, a deadlock is seen twice within a second.
constexpr int64_t kDeadlockGapNs = 400 * kMillisecondNs;
// Unless that would take more than 5% of a core, as with a hundred locks among thousands of
// threads.
constexpr int64_t kDeadlockGapPerCpuTime = 20;
constexpr size_t kStacksPerRound = 8;
// An owner in a loop without safepoint polls takes this long to stop, or far longer.
constexpr int64_t kSlowStackNs = kMillisecondNs;

// In a healthy service nearly every look finds nothing, and waking up is most of its cost.
int64_t Stretched(int64_t gap_ns, int64_t fruitless_looks) {
  return gap_ns * std::min<int64_t>(1 + fruitless_looks / 2, 4);
}

}  // namespace

OwnerSampler::OwnerSampler(jvmtiEnv* jvmti, WaitRecorder& recorder, ReleaseProbe& releases,
                           Stragglers& stragglers, const Internals& internals, Mailbox& mailbox,
                           int java_major)
    : jvmti_(jvmti),
      recorder_(recorder),
      releases_(releases),
      stragglers_(stragglers),
      internals_(internals),
      mailbox_(mailbox),
      clock_(StacksStopTheWorld(java_major), NowNs()) {}

int64_t OwnerSampler::Poll(JNIEnv* jni) {
  Trace& trace = recorder_.trace();
  // The alarm stays unset, so that application threads do not ring it; the sender sets it going.
  if (!mailbox_.Wanted(fields::Feature::FEATURE_LOCK_OWNERS) ||
      !trace.switches.Everywhere(Kind::kLockOwner)) {
    asleep_ = true;
    return Doorbell::kForever;
  }
  const int64_t now_ns = NowNs();
  for (const Release& release : releases_.TakeReleases(now_ns)) {
    ContendedLock lock;
    lock.lock_class = release.lock_class;
    lock.lock_hash = release.lock_hash;
    Post(jni, lock, {fields::Holding::HOLDING_RELEASED, release.releaser}, 0, 0);
  }
  if (trace.sampler.TakeNotification()) notified_ns_ = now_ns;

  if (std::exchange(asleep_, false)) {
    rounds_without_waits_ = rounds_without_reentries_ = 0;
    clock_.ScheduleNext(now_ns, kMeanGapNs);
    deadlock_round_ns_ = now_ns + kDeadlockGapNs;
  } else if (now_ns >= std::min(clock_.due_ns(), deadlock_round_ns_)) {
    const bool is_sample = now_ns >= clock_.due_ns();
    const int64_t weight_ns = is_sample ? clock_.weight_ns() : 0;
    const int64_t reentry_weight_ns =
        std::max(weight_ns, Stretched(kReentryMeanGapNs, rounds_without_reentries_));
    const bool with_reentries =
        std::uniform_int_distribution<int64_t>(1, reentry_weight_ns)(clock_.random()) <= weight_ns;
    if (with_reentries) ++rounds_without_reentries_;
    const bool blocked = Round(jni, weight_ns, with_reentries ? reentry_weight_ns : 0);
    rounds_without_waits_ = blocked ? 0 : rounds_without_waits_ + 1;
    const int64_t cpu_ns = cpu_.LapNs();
    clock_.Spend(now_ns, cpu_ns, std::exchange(stack_time_ns_, 0));

    const uint64_t observed_before =
        std::exchange(observed_, trace.statistics.Total(Statistic::kObserved));
    const bool contended = blocked || observed_ != observed_before;
    if (!contended && now_ns - notified_ns_ > kReentryLingerNs) {
      asleep_ = true;
      trace.sampler.Sleep();
      return Doorbell::kForever;
    }
    // A new gap may be drawn at any time, since an exponential one has no memory.
    clock_.ScheduleNext(
        NowNs(), contended ? Stretched(kMeanGapNs, rounds_without_waits_) : kReentryMeanGapNs);
    if (!is_sample || with_reentries)
      deadlock_round_ns_ = now_ns + std::max(kDeadlockGapNs, cpu_ns * kDeadlockGapPerCpuTime);
  }
  return std::min(clock_.due_ns(), deadlock_round_ns_);
}

bool OwnerSampler::Round(JNIEnv* jni, int64_t weight_ns, int64_t reentry_weight_ns) {
  Statistics& statistics = recorder_.trace().statistics;
  statistics.Add(Statistic::kOwnerRounds);
  const LocalFrame references(jni);
  Survey survey(jvmti_, jni, recorder_, stragglers_, internals_.monitors.get(), reader_);
  std::vector<ContendedLock> locks = survey.FindLocks(reentry_weight_ns != 0 || weight_ns == 0);
  OwnerFinder finder(jvmti_, jni, recorder_, internals_, reader_, survey);

  // Of many locks a few are sampled, each standing for correspondingly more time.
  std::ranges::shuffle(locks, clock_.random());
  const auto sampled = static_cast<int64_t>(std::min(locks.size(), kStacksPerRound));
  for (int64_t i = 0; i < std::ssize(locks); ++i) {
    const auto share = [&](int64_t ns) {
      return i < sampled ? ns * std::ssize(locks) / sampled : 0;
    };
    const Finding finding = finder.Find(locks[i], share(weight_ns) != 0);
    if (locks[i].waits.empty() && locks[i].reentries.empty()) continue;
    if (!locks[i].reentries.empty()) {
      notified_ns_ = NowNs();
      rounds_without_reentries_ = 0;
    }
    const bool lost = finding.holding == fields::Holding::HOLDING_SHARED &&
                      !releases_.Await(locks[i].lock_hash, NowNs());
    Post(jni, locks[i], lost ? Finding{} : finding, share(weight_ns), share(reentry_weight_ns));
  }
  stack_time_ns_ = finder.stack_time_ns();
  const auto is_carrier = [&](const auto& entry) {
    return recorder_.virtual_threads().IsCarrier(jni, entry.second);
  };
  if (stack_time_ns_ > kSlowStackNs && recorder_.threads().has_virtual_threads() &&
      std::ranges::any_of(survey.PlatformThreads(), is_carrier))
    clock_.NoteVirtualThreads();
  statistics.Add(Statistic::kOwnerStackNs, stack_time_ns_);
  return !locks.empty();
}

void OwnerSampler::Post(JNIEnv* jni, const ContendedLock& lock, const Finding& finding,
                        int64_t weight_ns, int64_t reentry_weight_ns) {
  namespace field = fields::OwnerSample;
  const int64_t now_ns = recorder_.trace().clock.ReportNs();
  std::vector<WaitEvent> waits;
  for (const Blocked& blocked : lock.waits) {
    waits.push_back(blocked.wait.event);
    waits.back().duration_ns = now_ns - waits.back().start_ns;
  }
  FrameBuilder sample;
  protozero::pbf_writer scalars = sample.writer();
  scalars.add_fixed64(field::monotonic_ns, now_ns);
  scalars.add_uint32(field::lock_class, lock.lock_class);
  scalars.add_uint32(field::lock_hash, lock.lock_hash);
  scalars.add_uint32(field::holding, finding.holding);
  scalars.add_uint64(field::weight_ns, weight_ns);
  scalars.add_uint64(field::reentry_weight_ns, reentry_weight_ns);
  sample.AddParty(field::owner, finding.owner);
  const std::span<const WaitEvent> run(waits);
  sample.AddWaits(field::waits, {&run, 1});
  for (jthread thread : lock.reentries)
    sample.AddParty(field::reentries, recorder_.Identify(jni, thread));
  FrameBuilder frame;
  frame.AddMessage(fields::AgentFrame::owner_samples, sample);
  mailbox_.Post(frame.bytes());
}

}  // namespace jvmtap::agent

#include "agent/control/controller.h"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>

namespace jvmtap::agent {

Kinds Controller::Rules::For(SwitchedThread& thread) const {
  Kinds kinds = 0;
  for (const Rule& rule : items) {
    if (rule.kinds != 0 && fnmatch(rule.pattern.data(), thread.name(), 0) == 0) kinds |= rule.kinds;
  }
  return kinds;
}

template <typename Predicate>
void Controller::EndSubscriptions(Predicate ends) {
  std::erase_if(subscriptions_, [&](const Subscription& subscription) {
    if (!ends(subscription)) return false;
    if ((subscription.kinds & kWatchKinds) != 0) jvm_.Disarm(subscription);
    return true;
  });
}

void Controller::SetDaemon(bool connected) {
  connected_ = connected;
  flags_ = callers_ = {};
  EndSubscriptions([](const Subscription&) { return true; });
}

std::string Controller::Subscribe(const Subscription& subscription) {
  if (!connected_ || stopped_) return "nothing would receive the events";
  if (subscriptions_.size() == kMaxSubscriptions) return "it has too many subscriptions";
  if ((subscription.kinds & ~available_) != 0) return "it lacks one of these kinds";
  if (subscription.threads.size() > kMaxThreadPatternBytes) return "the pattern is too long";
  if (!subscription.threads.empty() && (subscription.kinds & ~kPerThreadKinds) != 0)
    return "one of these kinds cannot be limited to some threads";
  // So that running out of memory cannot leave a watch that no subscription ends.
  subscriptions_.push_back(subscription);
  std::string refusal = (subscription.kinds & kWatchKinds) != 0 ? jvm_.Arm(subscription) : "";
  if (!refusal.empty()) subscriptions_.pop_back();
  return refusal;
}

void Controller::Unsubscribe(uint64_t id) {
  EndSubscriptions([&](const Subscription& subscription) { return subscription.id == id; });
}

Demand Controller::Compute(Rules& rules) const {
  Demand demand;
  if (stopped_) return demand;
  const auto take_singly = [&](Kinds kinds, int64_t threshold_ns, uint32_t one_in) {
    ForEachKind(kinds, [&](Kind kind) {
      Demand::Singles& singles = demand.singles[IndexOf(kind)];
      singles.threshold_ns = std::min(singles.threshold_ns, threshold_ns);
      singles.one_in = std::gcd(singles.one_in, std::max(one_in, 1U));
    });
  };
  demand.defaults = callers_.AppliedTo(options_.AppliedTo(flags_.AppliedTo(kStandardKinds))) &
                    available_ & (connected_ ? ~kWatchKinds : kStandardKinds);
  demand.everywhere = demand.defaults;
  take_singly(demand.defaults & ~kStandardKinds, 0, 1);
  for (const Subscription& subscription : subscriptions_) {
    (subscription.threads.empty() ? demand.everywhere : demand.somewhere) |= subscription.kinds;
    take_singly(subscription.kinds, subscription.threshold_ns, subscription.one_in);
  }
  demand.somewhere &= ~demand.everywhere;
  auto* rule = rules.items.begin();
  for (const Subscription& subscription : subscriptions_) {
    if ((subscription.kinds & demand.somewhere) == 0) continue;
    rule->kinds = subscription.kinds & demand.somewhere;
    subscription.threads.copy(rule++->pattern.data(), kMaxThreadPatternBytes);
  }
  return demand;
}

int64_t Controller::Update(int64_t now_ns) {
  EndSubscriptions(
      [&](const Subscription& ending) { return stopped_ || ending.until_ns <= now_ns; });
  Rules rules{};
  const Demand demand = Compute(rules);
  if (rules != rules_.Last() || now_ns >= rescan_ns_) {
    // A kind that moves between the JVM and its threads stays on meanwhile.
    Demand both = demand;
    both.everywhere |= demand_.everywhere & demand.somewhere;
    jvm_.Switch(demand_ = both);
    if (rules != rules_.Last()) {
      if (rules_.version() % 2 != 0) rules_.Withdraw();
      rules_.Publish(rules);
    }
    // Stays due if the threads cannot be listed.
    rescan_ns_ = now_ns;
    SwitchThreads();
    rescan_ns_ = demand.somewhere != 0 ? now_ns + kRescanNs : INT64_MAX;
  }
  if (demand != demand_) jvm_.Switch(demand_ = demand);
  int64_t due_ns = rescan_ns_;
  for (const Subscription& subscription : subscriptions_)
    due_ns = std::min(due_ns, subscription.until_ns);
  return due_ns;
}

void Controller::SwitchThreads() {
  thread_counts_ = {};
  jvm_.ForEachThread([&](SwitchedThread& thread) {
    const Kinds kinds = rules_.Last().For(thread);
    if (const Kinds changed = kinds ^ thread.kinds()) thread.Switch(changed, kinds);
    ForEachKind(kinds, [&](Kind kind) { ++thread_counts_[IndexOf(kind)]; });
  });
}

// Update may be at work on the same thread. It publishes its rules first, so a thread that finds
// them unchanged afterwards has not undone that work; one that finds them changed sets every kind.
void Controller::OnThreadStart(SwitchedThread& thread) {
  for (Kinds doubtful = 0;; doubtful = kPerThreadKinds) {
    const uint32_t version = rules_.version();
    const std::optional<Rules> rules = rules_.Read(version);
    // While new rules are being published, none is a safe state: Update has yet to list the
    // threads.
    const Kinds kinds = rules ? rules->For(thread) : 0;
    if (const Kinds changed = (kinds ^ thread.kinds()) | doubtful) thread.Switch(changed, kinds);
    if (rules_.version() == version) return;
  }
}

}  // namespace jvmtap::agent

#include "daemon/events/subscriber.h"

#include <fnmatch.h>

#include <utility>

namespace jvmtap::daemon {

bool Subscriber::Fits(const Occurrence& event) const {
  return Has(terms.kinds, event.kind) &&
         (!Has(kTimedKinds, event.kind) || event.duration_ns >= terms.threshold_ns) &&
         (!Has(kWatchKinds, event.kind) || event.subject == terms.target) &&
         (terms.threads.empty() ||
          fnmatch(terms.threads.c_str(), event.thread_name.c_str(), 0) == 0);
}

void Subscriber::Offer(const std::shared_ptr<const Occurrence>& event) {
  if (!since_ns || event->end_ns() < *since_ns || event->end_ns() > until_ns() || !Fits(*event))
    return;
  // The agent has left out as many as all subscriptions can spare.
  uint64_t& unsampled = unsampled_[IndexOf(event->kind)];
  unsampled += event->weight;
  if (unsampled < terms.one_in) return;
  unsampled %= terms.one_in;
  Add(event);
}

void Subscriber::Add(std::shared_ptr<const Occurrence> event) {
  if (unread_.size() == kMaxUnread) {
    unread_.pop_front();
    ++missed_by_reader_;
  }
  unread_.push_back(std::move(event));
}

Subscriber::Unread Subscriber::Take(size_t most) {
  const auto last = unread_.begin() + static_cast<ptrdiff_t>(std::min(most, unread_.size()));
  Unread taken{{std::move_iterator(unread_.begin()), std::move_iterator(last)},
               std::exchange(missed_by_reader_, 0),
               std::exchange(missed_by_agent_, 0)};
  unread_.erase(unread_.begin(), last);
  return taken;
}

}  // namespace jvmtap::daemon

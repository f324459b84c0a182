// One subscription: which events it takes, and those that its reader has yet to read. Not
// thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "jvmtap/v1/events.pb.h"
#include "proto/event_kinds.h"

namespace jvmtap::daemon {

// An event, with only as much decoded as filters need. Times are on the JVM's clock.
struct Occurrence {
  int64_t end_ns() const { return start_ns + duration_ns; }

  Kind kind;
  // How many events it stands for.
  uint32_t weight = 1;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  std::string thread_name;
  std::string subject;
  // Adds the thread and the details. Readers call it, on their own threads and with no lock.
  std::function<void(v1::Event& event, bool with_stack)> describe;
};

struct SubscriptionTerms {
  Kinds kinds = 0;
  std::string threads;
  std::string target;
  int64_t threshold_ns = 0;
  uint32_t one_in = 1;
  int64_t duration_ns = 0;
  std::string caller;
};

class Subscriber {
 public:
  // Beyond this many, the oldest make way and are counted.
  static constexpr size_t kMaxUnread = 16384;

  struct Unread {
    std::vector<std::shared_ptr<const Occurrence>> events;
    int64_t missed_by_reader = 0;
    int64_t missed_by_agent = 0;
  };

  Subscriber(uint64_t id, SubscriptionTerms terms) : id(id), terms(std::move(terms)) {}

  // Whether the event passes the filters, whenever it happened.
  bool Fits(const Occurrence& event) const;
  // Takes it if it fits, falls within the subscription's time and is sampled.
  void Offer(const std::shared_ptr<const Occurrence>& event);
  void Add(std::shared_ptr<const Occurrence> event);
  void CountLost(int64_t count) { missed_by_agent_ += count; }

  bool has_unread() const { return !unread_.empty() || missed_by_agent_ != 0; }
  Unread Take(size_t most);

  int64_t until_ns() const { return since_ns.value_or(0) + terms.duration_ns; }

  const uint64_t id;
  const SubscriptionTerms terms;
  // Set once the agent has it in force.
  std::optional<int64_t> since_ns;
  // Set once no more events will come.
  std::optional<absl::Status> end;

 private:
  std::deque<std::shared_ptr<const Occurrence>> unread_;
  std::array<uint64_t, kKindCount> unsampled_{};
  int64_t missed_by_reader_ = 0;
  int64_t missed_by_agent_ = 0;
};

}  // namespace jvmtap::daemon

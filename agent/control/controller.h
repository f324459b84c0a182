// Decides what is enabled: the union of the defaults and all subscriptions, for the JVM and for
// each thread, of the kinds that have a consumer. It knows no JVM, so it is tested alone. One
// thread at a time calls, except where noted, and changes take effect at the next Update.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "agent/control/switchboard.h"
#include "agent/trace/seqlock.h"
#include "proto/event_kinds.h"

namespace jvmtap::agent {

class Controller {
 public:
  // Threads are looked at again this often, since they can be renamed.
  static constexpr int64_t kRescanNs = 1'000'000'000;

  // `options` are the agent's own. Nothing is on before the first Update.
  Controller(Switchboard& jvm, Kinds available, KindChanges options)
      : jvm_(jvm), available_(available), options_(options) {}

  // A daemon has come or gone. Whatever the one before asked for ends.
  void SetDaemon(bool connected);
  // A caller's changes go before the agent's options, and those before the daemon's flags.
  void SetFlagDefaults(KindChanges changes) { flags_ = changes; }
  void SetCallerDefaults(KindChanges changes) { callers_ = changes; }
  // Returns why not, if not.
  std::string Subscribe(const Subscription& subscription);
  void Unsubscribe(uint64_t id);

  // Returns when it is next due.
  int64_t Update(int64_t now_ns);

  // For a starting thread, which does not block here.
  void OnThreadStart(SwitchedThread& thread);
  // For any thread: the JVM is dying, and wants nothing more.
  void Stop() { stopped_ = true; }

  KindChanges flags() const { return flags_; }
  KindChanges options() const { return options_; }
  const Demand& demand() const { return demand_; }
  // Of each kind that is not on everywhere, as of the last look.
  const std::array<uint32_t, kKindCount>& thread_counts() const { return thread_counts_; }

 private:
  // The part of the subscriptions that starting threads read.
  struct alignas(8) Rules {
    struct Rule {
      bool operator==(const Rule&) const = default;

      Kinds kinds;
      std::array<char, kMaxThreadPatternBytes + 1> pattern;
    };
    bool operator==(const Rules&) const = default;
    Kinds For(SwitchedThread& thread) const;

    std::array<Rule, kMaxSubscriptions> items;
  };

  template <typename Predicate>
  void EndSubscriptions(Predicate ends);
  Demand Compute(Rules& rules) const;
  void SwitchThreads();

  Switchboard& jvm_;
  const Kinds available_;
  const KindChanges options_;
  KindChanges flags_;
  KindChanges callers_;
  bool connected_ = false;
  std::atomic<bool> stopped_{false};
  std::vector<Subscription> subscriptions_;

  Demand demand_;
  Seqlock<Rules> rules_{};
  std::array<uint32_t, kKindCount> thread_counts_{};
  int64_t rescan_ns_ = INT64_MAX;
};

}  // namespace jvmtap::agent

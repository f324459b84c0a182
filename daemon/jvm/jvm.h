// All that the daemon holds about one run of one JVM. Ingest writes it and the API reads it, each
// with `mutex` held.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "daemon/contention/thread_list.h"
#include "daemon/contention/wait_graph.h"
#include "daemon/contention/wait_log.h"
#include "daemon/counters/counter_history.h"
#include "daemon/events/event_hub.h"
#include "daemon/gc/gc_history.h"
#include "daemon/memory/memory_state.h"
#include "daemon/safepoints/safepoint_history.h"
#include "daemon/series/documents.h"
#include "jvmtap/v1/jvm.pb.h"
#include "jvmtap/wire/v1/wire.pb.h"

namespace jvmtap::daemon {

// The daemon's monotonic clock, in nanoseconds.
using Clock = std::function<int64_t()>;

// The way back to an agent, for one connection. Any thread may send.
using AgentLink = std::function<void(const wire::v1::DaemonFrame&)>;

class Jvm {
 public:
  static constexpr size_t kSubjects = 5;
  static constexpr char kThreadsDocument[] = "threads";
  static constexpr char kDeadlocksDocument[] = "deadlocks";

  // `identity` has the fields that never change. `start_ns` is on the JVM's clock.
  Jvm(v1::Jvm identity, int64_t start_ns, uint64_t pid_namespace, Clock clock);

  // As an earlier daemon saved it, without subjects and documents. Throws ArchiveError.
  static std::shared_ptr<Jvm> Restore(const store::v1::JvmState& state, Clock clock,
                                      int64_t wall_now_ns);

  // These need no lock.
  const v1::Jvm& identity() const { return identity_; }
  int64_t start_ns() const { return start_ns_; }
  bool has_agent() const { return !identity_.agent_version().empty(); }
  // Whether both have the same pid in the same namespace.
  bool HasPidOf(const Jvm& other) const {
    return pid_namespace_ == other.pid_namespace_ && identity_.pid() == other.identity_.pid();
  }
  // Sends a command and waits until its effect has arrived. `mutex` must not be held.
  absl::Status Command(wire::v1::Command command, uint32_t seconds = 0);
  // The same for a frame that lacks only its command_id.
  absl::Status Command(wire::v1::DaemonFrame frame, absl::Duration patience);
  // Returns when the documents are safe on disk, if there is a history. `mutex` must not be held.
  absl::Status SaveNow() const { return save_now ? save_now() : absl::OkStatus(); }

  // Returns the connection's number. An earlier connection stops counting.
  uint64_t Connect(AgentLink link);
  bool IsCurrent(uint64_t connection) const { return link_ && connection == connection_; }
  // Does nothing without a connection.
  void Send(const wire::v1::DaemonFrame& frame) const {
    if (link_) link_(frame);
  }
  void Disconnect(bool exited);
  bool connected() const { return static_cast<bool>(link_); }
  // A frame has arrived that was made at this time on the JVM's two clocks.
  void Heard(int64_t monotonic_ns, int64_t wall_ns);
  void Complete(uint64_t command) { pending_commands_.erase(command); }

  // In the order of their numbers in the history.
  std::array<Archived*, kSubjects> subjects();
  // Also brings the documents of threads and deadlocks up to date.
  store::v1::JvmState Save();
  // Whether this daemon has never heard from it.
  bool is_restored() const { return connection_ == 0; }

  v1::Jvm Describe() const;
  // Why a feature is missing; empty if it works.
  std::string Unavailable(wire::v1::Feature feature) const;
  // The JVM's clock as of its newest frame.
  int64_t now_ns() const { return now_ns_; }
  // How long ago something happened that the JVM's clock put at `monotonic_ns`.
  int64_t AgeNs(int64_t monotonic_ns) const {
    return now_ns_ - monotonic_ns + clock_() - heard_at_ns_;
  }
  // By the newest anchor, so a step of the wall clock moves all of history and corrupts nothing.
  int64_t ToWallNs(int64_t monotonic_ns) const { return monotonic_ns + wall_offset_ns_; }
  int64_t FromWallNs(int64_t wall_ns) const { return wall_ns - wall_offset_ns_; }

  // Set before any other thread knows the JVM.
  std::function<absl::Status()> save_now;

  mutable absl::Mutex mutex;

  std::set<wire::v1::Feature> features;
  std::map<wire::v1::Feature, std::string> shortfalls;
  v1::EventAccount events;
  std::vector<v1::Statistic> statistics;

  WaitLog waits;
  // Waits for anything but a lock.
  WaitLog other_waits;
  WaitGraph wait_graph;
  ThreadList threads;
  CounterHistory counters;
  SafepointHistory safepoints;
  GcHistory gc;
  int64_t log_gaps = 0;
  // Pauses before this time may have gone to an earlier daemon, or been dropped for want of one.
  int64_t pauses_since_ns = 0;
  // 0 unless they have ceased to be recorded.
  int64_t pauses_until_ns = 0;
  // When waits were first recorded, once the agent has said: 0 unless it was attached or had them
  // off.
  std::optional<int64_t> waits_since_ns;
  int64_t unknown_log_lines = 0;
  // 0 unless a pause is going on.
  int64_t stalled_since_ns = 0;
  // 0 unless the daemon has discovered the process.
  uint32_t host_pid = 0;
  MemoryState memory;
  EventHub event_hub;
  Documents documents;
  // Why it is not being saved; empty if it is.
  std::string history_fault;
  // The same process before it had an agent, until the history has handed its rows on.
  std::shared_ptr<const Jvm> predecessor;
  // As in v1.Jvm.
  uint32_t bundle_number = 0;

 private:
  const v1::Jvm identity_;
  const int64_t start_ns_;
  const uint64_t pid_namespace_;
  const Clock clock_;
  AgentLink link_;
  uint64_t connection_ = 0;
  bool exited_ = false;
  // It still ran when an earlier daemon stopped.
  bool unwatched_ = false;
  int64_t saved_threads_ns_ = 0;
  int64_t now_ns_;
  int64_t wall_offset_ns_ = 0;
  int64_t heard_at_ns_;
  uint64_t last_command_ = 0;
  std::set<uint64_t> pending_commands_;
};

}  // namespace jvmtap::daemon

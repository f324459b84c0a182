// All of one JVM's waits. A thread's latest wait is kept apart from the history, because the thread
// may yet park again within the same acquisition and so lengthen it. Not thread-safe.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "daemon/contention/wait.h"
#include "daemon/contention/wait_history.h"

namespace jvmtap::daemon {

class WaitLog final : public WaitHistory {
 public:
  using WaitHistory::WaitHistory;

  // Before the waits of each frame, none of which may end after `now_ns`.
  void BeginFrame(int64_t now_ns);
  // A wait has ended. One with the thread and start of the one before replaces it.
  void Add(const Wait& wait);
  // Best before the waits that it saw are added, so that their lengths become known to it.
  void Add(const OwnerSample& sample);
  // These, and no others, are in progress.
  void SetOpen(std::vector<Wait> waits);

  // Visits the waits that are not in the history, each once.
  void ForEachRecent(
      absl::FunctionRef<void(const Wait&, std::span<const Share>, bool in_progress)> visit) const;
  // Null if the thread is not waiting.
  const Wait* OpenWaitOf(int64_t thread) const;
  // All waiting since the JVM started, that in progress included.
  int64_t TotalNs() const;

  // The waits that are not in the history.
  Row State() override;
  void Restore(const Row& state) override;

 private:
  using ByThread = absl::flat_hash_map<int64_t, Wait>;

  // A wait's thread and start.
  using WaitId = std::pair<int64_t, int64_t>;
  struct Sampled {
    // As far as it had come at its last sample.
    Wait wait;
    std::vector<Share> shares;
  };

  static WaitId IdOf(const Wait& wait) { return {wait.key.waiter.thread, wait.start_ns}; }

  void Commit(const Wait& wait);
  void AddShare(const Wait& wait, const Share& share);
  void Release(const WaitKey& lock);
  // Moves latest waits that ended before `time_ns` to the history, unless they go on.
  void Settle(int64_t time_ns);
  bool GoesOn(const Wait& wait) const;

  int64_t committed_ns_ = 0;
  ByThread latest_;
  ByThread open_;
  absl::flat_hash_map<WaitId, Sampled> sampled_;
};

}  // namespace jvmtap::daemon

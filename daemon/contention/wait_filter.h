// Decides which waits a query is about. It remembers its verdict on each class, name and stack.
#pragma once

#include <any>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "daemon/contention/wait.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::daemon {

// In order of precedence.
enum class Verdict : uint8_t {
  kIn,
  // What the filter asks about has been folded away.
  kUndecided,
  // It would be in, but is an idle worker's where other waits are asked for, or the reverse.
  kSetAside,
  kOut,
};

class WaitFilter {
 public:
  WaitFilter(const v1::LockFilter& filter, v1::WaitScope scope) : filter_(filter), scope_(scope) {}

  bool asks_about_owners() const {
    return !filter_.owner_thread().empty() || !filter_.owner_frame().empty();
  }

  // By the lock and the waiter.
  Verdict OfWait(const WaitKey& key);
  Verdict OfOwner(const WaitKey& key);

 private:
  Verdict OfParty(const Party& party, Detail detail, const std::string& thread,
                  const std::string& frame);
  template <typename T, typename Test>
  bool Remembered(const void* question, const Interned<T>& subject, Test test);

  const v1::LockFilter& filter_;
  const v1::WaitScope scope_;
  absl::flat_hash_map<std::pair<const void*, const void*>, bool> answers_;
  // What was judged is kept, so that nothing else gets its address.
  std::vector<std::any> judged_;
};

}  // namespace jvmtap::daemon

// Reduces a wait's key to what a query groups by, and describes the result.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "daemon/contention/wait.h"
#include "jvmtap/v1/locks.pb.h"

namespace jvmtap::daemon {

class Grouping {
 public:
  static absl::StatusOr<Grouping> Of(const v1::QueryLocksRequest& request);

  bool by_owner() const { return owner_.thread || owner_.pool || owner_.stack || owner_.frame; }

  // The lock and the waiter. The class is always kept, since owners are estimated within a class.
  WaitKey Stratum(const WaitKey& key);
  // The row of a stratum, or of the part of it that is put on the owner in `key`.
  WaitKey Row(WaitKey stratum, const WaitKey& key);

  // Without `frames`, the row's stacks say only whether they are truncated.
  void Describe(const WaitKey& row, bool frames, v1::LockRow& out) const;

 private:
  struct PartyKeys {
    // The first level of folding at which one of them is lost.
    Detail lost_at() const;

    bool thread = false;
    bool pool = false;
    bool stack = false;
    bool frame = false;
  };

  Party Reduce(const Party& party, PartyKeys keys);
  v1::Party Describe(const Party& party, PartyKeys keys, bool frames) const;

  bool lock_class_ = false;
  bool lock_ = false;
  PartyKeys waiter_;
  PartyKeys owner_;
  std::vector<std::string> packages_;
  // Each as a stack of one frame.
  absl::flat_hash_map<Interned<Stack>, Interned<Stack>> application_frames_;
};

}  // namespace jvmtap::daemon

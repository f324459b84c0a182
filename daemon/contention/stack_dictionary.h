// Numbers stacks, so that each is stored once and not in every bucket. A dictionary only grows;
// when it is large another is begun, and the history deletes those that no row refers to. Not
// thread-safe.
#pragma once

#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/contention/wait.h"
#include "daemon/series/stored_forms.h"

namespace jvmtap::daemon {

class StackDictionary {
 public:
  StackDictionary();

  int64_t number() const { return number_; }
  // From 1; 0 for null.
  uint32_t IdOf(const Interned<Stack>& stack);
  // The reverse, for this dictionary or one in the archive.
  Interned<Stack> Find(int64_t dictionary, int64_t id, const Archive* archive) const;

  Row Additions() const { return ToRow(additions_, number_); }
  void EndSave(bool saved);
  void DropCache() { loaded_.clear(); }

 private:
  // Its frames and stacks are made when they are first asked for.
  struct Loaded {
    store::v1::Symbols symbols;
    std::vector<Interned<Frame>> frames;
    std::vector<Interned<Stack>> stacks;
  };

  int64_t number_;
  absl::flat_hash_map<const Frame*, uint32_t> frame_ids_;
  absl::flat_hash_map<const Stack*, uint32_t> stack_ids_;
  std::vector<Interned<Stack>> stacks_;
  size_t frames_in_stacks_ = 0;
  store::v1::Symbols additions_;
  mutable std::map<int64_t, Loaded> loaded_;
};

}  // namespace jvmtap::daemon
